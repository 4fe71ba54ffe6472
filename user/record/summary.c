#include "user/record/summary.h"

#include <inttypes.h>
#include <stdio.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/text.h"

static void warn_of_unmatched(const pattern_vec *patterns, const char *option,
			      const char *negative_option)
{
	vec_each(pattern, patterns)
		if (!pattern->matched)
			notice("%s '%s' matches no function that could be traced",
			       pattern->negative ? negative_option : option, pattern->text);
}

void summary_warn_of_patterns(const struct selection *selection)
{
	warn_of_unmatched(&selection->functions, "-P", "-U");
	warn_of_unmatched(&selection->arguments.patterns, "-A", "-A");
	warn_of_unmatched(&selection->results.patterns, "-R", "-R");
	warn_of_unmatched(&selection->filter->only, "-F", "-F");
	warn_of_unmatched(&selection->filter->never, "-N", "-N");
}

static void tell_of_omissions(const struct binaries *binaries)
{
	const struct catalog *catalog = binaries->catalog;
	size_t count = catalog->omissions.count;
	char *first;

	if (!count)
		return;
	first = demangle(catalog->functions.items[catalog->omissions.items[0].function].symbol,
			 binaries->selection->demangling);
	notice("%zu function%s could not be probed (%s%s); 'uktrace info' says why", count,
	       text_plural(count), first, count > 1 ? ", ..." : "");
	free(first);
}

static const char *why_empty(const struct tasks *tasks)
{
	const struct filter_spec *filter = tasks->binaries->selection->filter;
	size_t sites = 0;

	vec_each(binary, &tasks->binaries->all)
		sites += (*binary)->plan ?
				 (*binary)->plan->sites.count + (*binary)->patches.list.count :
				 0;
	if (!sites)
		return "no function was selected that can be probed; check -P, -U and -F with --dry-run";
	if (filter->shortest)
		return "no call that passed the filters took as long as -t asks";
	if (filter->only.count)
		return "no function that -F names was called";
	if (filter->never.count)
		return "-N hides every call that was made";
	return "none of the probed functions was called";
}

void summary_print_times(const struct rusage *usage, uint64_t elapsed)
{
	const struct timeval *system = &usage->ru_stime, *user = &usage->ru_utime;

	printf("elapsed time: %6" PRIu64 ".%09" PRIu64 " sec\n", (uint64_t)(elapsed / SECOND),
	       (uint64_t)(elapsed % SECOND));
	printf(" system time: %6ld.%06ld000 sec\n", system->tv_sec, system->tv_usec);
	printf("   user time: %6ld.%06ld000 sec\n", user->tv_sec, user->tv_usec);
	fflush(stdout);
}

void summary_give(const struct tasks *tasks)
{
	struct catalog *catalog = tasks->binaries->catalog;

	summary_warn_of_patterns(tasks->binaries->selection);
	tell_of_omissions(tasks->binaries);
	if (tasks->lost) {
		catalog_add_fact(catalog, "lost events", "%" PRIu64, tasks->lost);
		notice("%" PRIu64 " event%s lost; see LOST in the trace", tasks->lost,
		       tasks->lost == 1 ? " was" : "s were");
	}
	if (tasks->gaps)
		notice("calls may be missing in %" PRIu64 " place%s; see GAP in the trace",
		       tasks->gaps, text_plural(tasks->gaps));
	if (!tasks->has_calls) {
		catalog_add_fact(catalog, "empty", "%s", why_empty(tasks));
		notice("the trace is empty: %s", why_empty(tasks));
	}
}

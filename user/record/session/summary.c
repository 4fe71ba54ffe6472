#include "user/record/session/summary.h"

#include <inttypes.h>
#include <stdio.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/text.h"
#include "user/model/lookup/suggestions.h"
#include "user/record/session/drop_warnings.h"

static void warn_of_pattern(const struct binaries *binaries, const char *option,
			    const struct pattern *pattern)
{
	char *guess =
		suggest_for_pattern(pattern, binaries->catalog, binaries->selection->demangling);

	notice("%s '%s' matches no function that could be traced%s", option, pattern->text, guess);
	free(guess);
}

static void warn_of_unmatched(const struct binaries *binaries, const pattern_vec *patterns,
			      const char *option, const char *negative_option)
{
	vec_each(pattern, patterns)
		if (!pattern->matched)
			warn_of_pattern(binaries, pattern->negative ? negative_option : option,
					pattern);
}

void summary_warn_of_patterns(const struct binaries *binaries)
{
	const struct selection *selection = binaries->selection;
	const struct filter_spec *filter = selection->filter;

	warn_of_unmatched(binaries, &selection->functions, "-P", "-U");
	warn_of_unmatched(binaries, &selection->arguments.patterns, "-A", "-A");
	warn_of_unmatched(binaries, &selection->results.patterns, "-R", "-R");
	warn_of_unmatched(binaries, &filter->only, "-F", "-F");
	warn_of_unmatched(binaries, &filter->never, "-N", "-N");
	/* Of the kernel's functions, only those that ran are known. */
	vec_each(pattern, &filter->triggered)
		if (!pattern->matched && !pattern->in_kernel &&
		    !filter_spec_is_filter(filter, pattern))
			warn_of_pattern(binaries, filter_spec_option(filter, pattern), pattern);
	vec_each(pattern, &filter->locations)
		if (!pattern->matched)
			notice("-L '%s' matches no source file; check the name, and build with -g",
			       pattern->text);
}

static void report_omissions(const struct binaries *binaries)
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
	if (!sites && !tasks->binaries->selection->python)
		return "no function was selected that can be probed; check -P, -U and -F with --dry-run";
	if (filter->starts_off)
		return "tracing began turned off, and no call passed the filters while it was on";
	if (filter->shortest)
		return "no call that passed the filters took as long as -t asks";
	if (filter->only.count)
		return "no function that -F names was called";
	if (filter_spec_actions(filter) & ACTION_CALLER)
		return "no function that -C names was called";
	if (filter->never.count)
		return "-N hides every call that was made";
	return "none of the probed functions was called";
}

static void report_emptiness(const struct tasks *tasks)
{
	char *dropped =
		drop_warnings_find(tasks->binaries, &tasks->binaries->selection->filter->only);
	char *reason = dropped ? text_format("the overhead budget dropped %s; raise --max-overhead",
					     dropped) :
				 text_copy(why_empty(tasks));

	catalog_add_fact(tasks->binaries->catalog, "empty", "%s", reason);
	notice("the trace %s: %s", tasks->has_outline ? "has no calls" : "is empty", reason);
	free(reason);
	free(dropped);
}

void summary_print_times(const struct rusage *usage, uint64_t elapsed)
{
	const struct timeval *system = &usage->ru_stime, *user = &usage->ru_utime;

	printf("elapsed time: %6llu.%09llu sec\n", elapsed / SECOND, elapsed % SECOND);
	printf(" system time: %6ld.%06ld000 sec\n", system->tv_sec, system->tv_usec);
	printf("   user time: %6ld.%06ld000 sec\n", user->tv_sec, user->tv_usec);
	fflush(stdout);
}

void summary_report(const struct tasks *tasks)
{
	struct catalog *catalog = tasks->binaries->catalog;

	summary_warn_of_patterns(tasks->binaries);
	report_omissions(tasks->binaries);
	if (tasks->lost) {
		catalog_add_number(catalog, PROPERTY_LOST_EVENTS, tasks->lost);
		catalog_add_fact(catalog, "lost events", "%" PRIu64, tasks->lost);
		notice("%" PRIu64 " event%s lost; see LOST in the trace", tasks->lost,
		       tasks->lost == 1 ? " was" : "s were");
	}
	if (tasks->gaps)
		notice("calls may be missing in %" PRIu64 " place%s; see GAP in the trace",
		       tasks->gaps, text_plural(tasks->gaps));
	if (!tasks->has_calls &&
	    (!tasks->has_outline || tasks->binaries->selection->filter->only.count))
		report_emptiness(tasks);
}

/* With commas between the thousands. The caller frees it. */
static char *count_text(uint64_t count)
{
	char *thousands, *text;

	if (count < 1000)
		return text_format("%" PRIu64, count);
	thousands = count_text(count / 1000);
	text = text_format("%s,%03" PRIu64, thousands, count % 1000);
	free(thousands);
	return text;
}

static char *size_text(uint64_t bytes)
{
	static const char units[] = "kMGT";
	double size = (double)bytes / 1000;
	const char *unit = units;

	for (; size >= 999.5 && unit[1]; unit++)
		size /= 1000;
	return text_format("%.*f %cB", (size < 9.995) + (size < 99.95), size, *unit);
}

static char *losses_text(const struct tasks *tasks)
{
	char *lost = count_text(tasks->lost), *text;

	if (tasks->lost || tasks->gaps)
		text = text_format("%s event%s lost, %" PRIu64 " gap%s", lost,
				   text_plural(tasks->lost), tasks->gaps, text_plural(tasks->gaps));
	else
		text = text_copy("none lost");
	free(lost);
	return text;
}

void summary_report_totals(const struct tasks *tasks, const struct writer_tally *tally)
{
	char *calls = count_text(tally->calls), *size = size_text(tally->bytes);
	char *losses = losses_text(tasks);

	notice("recorded %s call%s in %s, %s", calls, text_plural(tally->calls), size, losses);
	free(calls);
	free(size);
	free(losses);
}

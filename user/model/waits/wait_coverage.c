#include "user/model/waits/wait_coverage.h"

#include <inttypes.h>

#include "user/base/clock.h"
#include "user/base/progress.h"
#include "user/base/text.h"
#include "user/model/lookup/budget_drops.h"
#include "user/store/task_reader.h"

#define LEFT_OUT "waits left out"
#define BATCH 128

void wait_coverage_record(struct catalog *catalog, const struct filter_spec *spec,
			  bool has_tracepoints)
{
	const char *waits = filter_spec_unrecorded_waits(spec);

	if (spec->no_events || spec->no_schedule)
		catalog_add_number(catalog, PROPERTY_NO_WAITS, true);
	else if (has_tracepoints)
		catalog_add_fact(catalog, FACT_SCHEDULING, "from tracepoints");
	if (waits)
		catalog_add_fact(catalog, LEFT_OUT, "%s", waits);
}

static bool has_switch(const struct trace *trace, uint32_t task)
{
	struct task_reader *reader = reader_begin_task(trace->reader, task);
	struct event events[BATCH];
	size_t count;

	while ((count = task_reader_fill(reader, events, BATCH)) && !event_is_switch(events))
		continue;
	task_reader_end(reader);
	return count;
}

void wait_coverage_find(struct wait_coverage *coverage, const struct trace *trace)
{
	const struct catalog *catalog = trace->catalog;

	coverage->is_needed = true;
	coverage->until = dropped_waits_time(catalog);
	if (!coverage->until || catalog_number(catalog, PROPERTY_NO_WAITS))
		return;
	coverage->has_switches = catalog_fact(catalog, FACT_SCHEDULING);
	progress_mute(true);
	for (uint32_t task = 0; task < catalog->tasks.count && !coverage->has_switches; task++)
		coverage->has_switches = has_switch(trace, task);
	progress_mute(false);
}

char *wait_coverage_warning(const struct wait_coverage *coverage, const struct trace *trace)
{
	static const char no_wakeups[] =
		"the recording has no wake-ups, so causes and wakers are unknown, and a "
		"woken task counts as blocked until it runs; record as root for these";
	const char *left_out = catalog_fact(trace->catalog, LEFT_OUT);

	if (!coverage->is_needed)
		return NULL;
	if (!coverage->until)
		return text_copy(
			"the overhead budget dropped all waits, so the recording cannot tell waiting from running; record with a higher --max-overhead");
	if (coverage->until < trace->stop)
		return text_format(
			"the overhead budget dropped all waits at %" PRIu64 ".%09" PRIu64
			", so later time is not split into running and waiting; record with a higher --max-overhead",
			(uint64_t)(coverage->until / SECOND), (uint64_t)(coverage->until % SECOND));
	if (!coverage->has_switches)
		return text_copy("the recording has no context switches, so it cannot tell waiting "
				 "from running; record as root, without --no-sched or --no-event");
	if (coverage->lacks_switches && !left_out)
		return text_copy("some context switches are missing, so the time around them is "
				 "not split into running and waiting");
	if (left_out)
		return text_format("the recording lacks %s, which count as time on a CPU%s%s",
				   left_out, coverage->lacks_wakeups ? "; and " : "",
				   coverage->lacks_wakeups ? no_wakeups : "");
	return coverage->lacks_wakeups ? text_copy(no_wakeups) : NULL;
}

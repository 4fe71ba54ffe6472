#include "user/model/waits/wait_evidence.h"

#include <inttypes.h>

#include "user/base/clock.h"
#include "user/base/progress.h"
#include "user/base/text.h"
#include "user/model/lookup/budget_drops.h"
#include "user/store/task_reader.h"

#define LEFT_OUT "waits left out"
#define BATCH 128

void wait_evidence_note(struct catalog *catalog, const struct filter_spec *spec,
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

void wait_evidence_seek(struct wait_evidence *evidence, const struct trace *trace)
{
	const struct catalog *catalog = trace->catalog;

	evidence->is_needed = true;
	evidence->until = dropped_waits_time(catalog);
	if (!evidence->until || catalog_number(catalog, PROPERTY_NO_WAITS))
		return;
	evidence->has_switches = catalog_fact(catalog, FACT_SCHEDULING);
	progress_mute(true);
	for (uint32_t task = 0; task < catalog->tasks.count && !evidence->has_switches; task++)
		evidence->has_switches = has_switch(trace, task);
	progress_mute(false);
}

char *wait_evidence_caveat(const struct wait_evidence *evidence, const struct trace *trace)
{
	static const char no_wakeups[] =
		"the recording has no wake-ups, so causes and wakers are unknown, and a "
		"woken task counts as blocked until it runs; record as root for these";
	const char *left_out = catalog_fact(trace->catalog, LEFT_OUT);

	if (!evidence->is_needed)
		return NULL;
	if (!evidence->until)
		return text_copy(
			"the overhead budget dropped all waits, so the recording cannot tell waiting from running; record with a higher --max-overhead");
	if (evidence->until < trace->stop)
		return text_format(
			"the overhead budget dropped all waits at %" PRIu64 ".%09" PRIu64
			", so later time is not split into running and waiting; record with a higher --max-overhead",
			(uint64_t)(evidence->until / SECOND), (uint64_t)(evidence->until % SECOND));
	if (!evidence->has_switches)
		return text_copy("the recording has no context switches, so it cannot tell waiting "
				 "from running; record as root, without --no-sched or --no-event");
	if (evidence->lacks_switches && !left_out)
		return text_copy("some context switches are missing, so the time around them is "
				 "not split into running and waiting");
	if (left_out)
		return text_format("the recording lacks %s, which count as time on a CPU%s%s",
				   left_out, evidence->lacks_wakeups ? "; and " : "",
				   evidence->lacks_wakeups ? no_wakeups : "");
	return evidence->lacks_wakeups ? text_copy(no_wakeups) : NULL;
}

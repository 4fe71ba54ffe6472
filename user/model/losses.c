#include "user/model/losses.h"

#include <stdio.h>
#include <sys/param.h>

#include "user/base/progress.h"
#include "user/model/lookup/budget_drops.h"
#include "user/model/lookup/coverage.h"
#include "user/model/task_stream.h"

/* In the cache's `dropped`. */
#define IS_KNOWN 0x80
#define LIMITS_CALLEES 0x40

/* One task being read. */
struct scan {
	struct trace *trace;
	uint32_t task;
	uint32_t *last_callers; /* by function: the last task that had it, plus one */
	index_vec functions;
	unsigned losses;
	unsigned depth, filter_depth; /* the latter of the outermost call of -F that has windows */
	unsigned filter_losses; /* of that */
};

unsigned loss_of_event(const struct event *event)
{
	if (event->kind == EVENT_GAP)
		return event->manner == GAP_BUDGET ? LOSS_DROPPED : LOSS_GAP;
	if (event->kind == EVENT_LOST)
		return LOSS_RECORDS;
	return event->kind == EVENT_DAMAGED ? LOSS_DAMAGE : 0;
}

unsigned losses_join(unsigned a, unsigned b)
{
	unsigned kinds = (a | b) & ((1 << COVERAGE_SHIFT) - 1);

	return a & b & LOSS_WINDOWS ?
		       kinds | MIN(a >> COVERAGE_SHIFT, b >> COVERAGE_SHIFT) << COVERAGE_SHIFT :
		       a | b;
}

unsigned losses_of_windows(const struct catalog *catalog, uint32_t function, uint64_t start,
			   uint64_t end)
{
	struct coverage coverage;

	if (!coverage_of(catalog, function, start, end, &coverage))
		return 0;
	return LOSS_WINDOWS |
	       (unsigned)MIN(1000.0 * (double)coverage.time / (double)(end - start), 999)
		       << COVERAGE_SHIFT;
}

struct range losses_span(const struct trace *trace)
{
	struct range span = { MAX(trace->start, reader_start(trace->reader)) };
	address_vec ends = { 0 };

	for (uint32_t task = 0; task < trace->catalog->tasks.count; task++) {
		ends.count = 0;
		reader_add_chunk_ends(trace->reader, task, &ends);
		span.end = MAX(span.end, ends.count ? MIN(*vec_last(&ends), trace->stop) : 0);
	}
	vec_free(&ends);
	return span;
}

const char *loss_text(unsigned losses)
{
	static const char *const words[] = { "dropped by the overhead budget", "records lost",
					     "gap in the trace", "damaged recording" };
	static char text[160];
	unsigned coverage = losses >> COVERAGE_SHIFT;
	char *end = text;

	if (losses & LOSS_WINDOWS)
		end += snprintf(text, sizeof(text), "probed %s%.1f%% of the time",
				coverage ? "" : "under ", MAX(coverage, 1) / 10.0);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (losses >> i & 1)
			end = stpcpy(stpcpy(end, end > text ? "; " : ""), words[i]);
	return losses ? text : NULL;
}

static unsigned losses_of_probes(struct trace *trace, uint32_t function);

/* What is called inside a function of -F's is recorded only in that one's windows. */
static void pass_coverage_down(struct scan *scan, uint32_t function)
{
	struct trace *trace = scan->trace;
	uint32_t *own;

	if (scan->filter_depth) {
		own = &trace->losses.of_names[function_names_get(&trace->names, function)->first];
		*own = losses_join(*own, scan->filter_losses);
	} else if (losses_of_probes(trace, function) & LIMITS_CALLEES) {
		scan->filter_depth = scan->depth;
		scan->filter_losses = losses_of_probes(trace, function) &
				      ~(IS_KNOWN | LIMITS_CALLEES | LOSS_DROPPED);
	}
}

static void put_event(void *context, const struct event *event)
{
	struct scan *scan = context;

	if (event->kind == EVENT_EXIT && scan->depth-- == scan->filter_depth)
		scan->filter_depth = 0;
	if (event->kind != EVENT_ENTRY) {
		scan->losses |= loss_of_event(event);
		return;
	}
	scan->depth++;
	if (scan->trace->losses.span.end)
		pass_coverage_down(scan, event->function);
	if (scan->last_callers[event->function] != scan->task + 1) {
		scan->last_callers[event->function] = scan->task + 1;
		vec_push(&scan->functions, event->function);
	}
}

/* Charges a task's losses to its functions. A budget's gap affects only those that it names. */
static void scan_task(struct loss_cache *losses, struct scan *scan)
{
	struct function_names *names = &scan->trace->names;
	unsigned unnamed;

	scan->losses = scan->depth = scan->filter_depth = 0;
	scan->functions.count = 0;
	task_stream_run(scan->trace, scan->task, (struct event_sink){ put_event, scan });
	unnamed = scan->losses & ~LOSS_DROPPED;
	losses->of_tasks[scan->task] = unnamed;
	if (!scan->functions.count)
		losses->of_all |= unnamed;
	if (unnamed)
		vec_each(function, &scan->functions)
			losses->of_names[function_names_get(names, *function)->first] |= unnamed;
}

static void seek_marks(struct loss_cache *losses, struct trace *trace)
{
	const struct catalog *catalog = trace->catalog;
	struct scan scan = { trace,
			     .last_callers = allocate_array(uint32_t, catalog->functions.count) };
	struct trace_counts counts = trace->counts;

	losses->of_names = allocate_array(uint32_t, catalog->functions.count);
	losses->of_tasks = allocate_array(uint8_t, catalog->tasks.count);
	progress_mute(true);
	vec_each(task, &trace->tasks) {
		scan.task = *task;
		scan_task(losses, &scan);
	}
	progress_mute(false);
	trace->counts = counts;
	vec_free(&scan.functions);
	free(scan.last_callers);
}

static struct loss_cache *losses_in(struct trace *trace)
{
	struct loss_cache *losses = &trace->losses;

	if (!losses->dropped) {
		losses->dropped = allocate_array(uint32_t, trace->catalog->functions.count);
		losses->has_dropped = dropped_function(trace->catalog, NULL);
		if (trace->reader && coverage_is_partial(trace->catalog))
			losses->span = losses_span(trace);
	}
	if (!losses->of_names && (trace->counts.lost || trace->counts.gaps || losses->span.end ||
				  reader_is_damaged(trace->reader)))
		seek_marks(losses, trace);
	return losses;
}

static bool is_dropped(const struct trace *trace, uint32_t function)
{
	if (trace_is_wait(trace, function))
		return dropped_waits_time(trace->catalog) < trace->stop;
	return trace->losses.has_dropped &&
	       dropped_function_time(trace->catalog, function) < trace->stop;
}

static unsigned losses_of_probes(struct trace *trace, uint32_t function)
{
	struct loss_cache *losses = &trace->losses;
	uint32_t *known = &losses->dropped[function];

	if (*known)
		return *known;
	*known = IS_KNOWN | (is_dropped(trace, function) ? LOSS_DROPPED : 0);
	if (losses->span.end)
		*known |= losses_of_windows(trace->catalog, function, losses->span.start,
					    losses->span.end) |
			  (coverage_limits_callees(trace->catalog, function) ? LIMITS_CALLEES : 0);
	return *known;
}

unsigned losses_of_function(struct trace *trace, uint32_t function)
{
	struct loss_cache *losses = losses_in(trace);
	unsigned own = losses_of_probes(trace, function) & ~(IS_KNOWN | LIMITS_CALLEES);

	if (!losses->of_names)
		return own;
	return losses_join(own | losses->of_all,
			   losses->of_names[function_names_get(&trace->names, function)->first]);
}

/* It is not known which tasks went on to call a dropped function. */
unsigned losses_of_task(struct trace *trace, uint32_t task)
{
	const struct loss_cache *losses = losses_in(trace);

	return (losses->has_dropped || losses->span.end ? LOSS_DROPPED : 0) |
	       (losses->of_tasks ? losses->of_tasks[task] : 0);
}

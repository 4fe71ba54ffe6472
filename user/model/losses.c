#include "user/model/losses.h"

#include "user/base/progress.h"
#include "user/model/lookup/budget_drops.h"
#include "user/model/task_stream.h"

#define IS_KNOWN 0x80 /* in the cache's `dropped` */

/* One task being read. */
struct scan {
	struct trace *trace;
	uint32_t task;
	uint32_t *last_callers; /* by function: the last task that had it, plus one */
	index_vec functions;
	unsigned losses;
};

unsigned loss_of_event(const struct event *event)
{
	if (event->kind == EVENT_GAP)
		return event->manner == GAP_BUDGET ? LOSS_DROPPED : LOSS_GAP;
	if (event->kind == EVENT_LOST)
		return LOSS_RECORDS;
	return event->kind == EVENT_DAMAGED ? LOSS_DAMAGE : 0;
}

const char *loss_text(unsigned losses)
{
	static const char *const words[] = { "dropped by the overhead budget", "records lost",
					     "gap in the trace", "damaged recording" };
	static char texts[1 << ARRAY_SIZE(words)][100];
	char *text = texts[losses], *end = text;

	if (*text)
		return text;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (losses >> i & 1)
			end = stpcpy(stpcpy(end, end > text ? "; " : ""), words[i]);
	return losses ? text : NULL;
}

static void put_event(void *context, const struct event *event)
{
	struct scan *scan = context;

	if (event->kind != EVENT_ENTRY) {
		scan->losses |= loss_of_event(event);
	} else if (scan->last_callers[event->function] != scan->task + 1) {
		scan->last_callers[event->function] = scan->task + 1;
		vec_push(&scan->functions, event->function);
	}
}

/* Charges a task's losses to its functions. A budget's gap affects only those that it names. */
static void scan_task(struct loss_cache *losses, struct scan *scan)
{
	struct function_names *names = &scan->trace->names;
	unsigned unnamed;

	scan->losses = 0;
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

	losses->of_names = allocate_array(uint8_t, catalog->functions.count);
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
		losses->dropped = allocate_array(uint8_t, trace->catalog->functions.count);
		losses->has_dropped = dropped_function(trace->catalog, NULL);
	}
	if (!losses->of_names &&
	    (trace->counts.lost || trace->counts.gaps || reader_is_damaged(trace->reader)))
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

unsigned losses_of_function(struct trace *trace, uint32_t function)
{
	struct loss_cache *losses = losses_in(trace);
	uint8_t *dropped = &losses->dropped[function];

	if (!*dropped)
		*dropped = IS_KNOWN | (is_dropped(trace, function) ? LOSS_DROPPED : 0);
	if (!losses->of_names)
		return *dropped & LOSS_DROPPED;
	return (*dropped & LOSS_DROPPED) | losses->of_all |
	       losses->of_names[function_names_get(&trace->names, function)->first];
}

/* It is not known which tasks went on to call a dropped function. */
unsigned losses_of_task(struct trace *trace, uint32_t task)
{
	const struct loss_cache *losses = losses_in(trace);

	return (losses->has_dropped ? LOSS_DROPPED : 0) |
	       (losses->of_tasks ? losses->of_tasks[task] : 0);
}

/* A row for each function, cause and waker of the waits that pass the filters. */
#include <sys/param.h>

#include "user/base/text.h"
#include "user/model/filter/net_clock.h"
#include "user/model/lookup/budget_drops.h"
#include "user/model/merge.h"
#include "user/model/waits/stack_at_time.h"
#include "user/store/event_values/replies.h"
#include "user/view/output/screen_lines.h"
#include "user/view/text/call_paths.h"
#include "user/view/text/column_tables.h"
#include "user/view/text/views.h"

#define PATH_WIDTH 40

/* In the order of wait_report_columns. */
enum {
	TOTAL,
	MEAN,
	MOST,
	BLOCKED,
	QUEUED,
	COUNT
};

static const struct label_column wait_labels[] = { { "Cause", "cause" }, { "Waker", "waker" } };

struct waiter {
	uint32_t task;
	VEC(struct open_call) calls; /* those that are shown */
	struct wait wait;
	uint64_t start; /* of that, on the clock of durations */
	bool is_waiting, began_unshown;
};

struct ranking {
	struct trace *trace;
	struct findings *findings;
	struct stack_at_time *stack_at_time;
	struct stack_history stacks;
	struct table paths; /* the text of each stack, by its node */
	struct figure_table table;
	struct text_set row_numbers;
	text_list texts; /* that the rows and their numbers borrow */
};

static const char *keep(struct ranking *ranking, const char *text)
{
	if (!text)
		return NULL;
	vec_push(&ranking->texts, text_copy(text));
	return *vec_last(&ranking->texts);
}

/* Frees the texts. The waker may be NULL. */
static struct figure_row *row_for(struct ranking *ranking, const struct waiter *waiter,
				  char *function, char *cause, char *waker)
{
	char *key = text_format("%s\n%s\n%s", function ?: "", cause, waker ?: "");
	uint32_t number = text_set_add(&ranking->row_numbers, key, ranking->table.rows.count);

	if (number == ranking->table.rows.count) {
		vec_push(&ranking->texts, key);
		vec_push(&ranking->table.rows,
			 { keep(ranking, function ?: "(no function)"),
			   .labels = { keep(ranking, cause), keep(ranking, waker) },
			   .function = waiter->calls.count ? vec_last(&waiter->calls)->function :
							     ranking->trace->first_wait });
	} else {
		free(key);
	}
	free(function);
	free(cause);
	free(waker);
	return &ranking->table.rows.items[number];
}

static void add_figures(struct figure_row *row, uint64_t count, uint64_t total, uint64_t queued,
			uint64_t longest)
{
	row->figures[TOTAL] += total;
	row->figures[MOST] = MAX(row->figures[MOST], longest);
	row->figures[BLOCKED] += total - queued;
	row->figures[QUEUED] += queued;
	row->figures[COUNT] += count;
	row->figures[MEAN] = row->figures[TOTAL] / MAX(row->figures[COUNT], 1);
}

static char *function_of(struct ranking *ranking, const struct waiter *waiter)
{
	return calls_text(ranking->trace, waiter->calls.items, waiter->calls.count);
}

/* Whether the program's innermost frame in a stack is the innermost of its open calls. */
static bool is_in_open_call(struct ranking *ranking, const struct waiter *waiter, uint32_t node)
{
	const struct stack_node *nodes = ranking->stacks.nodes.items;
	struct trace *trace = ranking->trace;
	size_t depth = waiter->calls.count;

	while (node != STACKS_ROOT && !function_is_own(trace, nodes[node].function))
		node = nodes[node].parent;
	while (depth && !function_is_own(trace, waiter->calls.items[depth - 1].function))
		depth--;
	return depth && (node == STACKS_ROOT ||
			 !strcmp(trace_name(trace, nodes[node].function),
				 trace_name(trace, waiter->calls.items[depth - 1].function)));
}

/* A wait in code that has no probes is named by its stack. */
static char *place_of_wait(struct ranking *ranking, const struct waiter *waiter)
{
	const struct observation *stack =
		stack_history_wait(&ranking->stacks, waiter->task, waiter->wait.start);

	if (!stack || is_in_open_call(ranking, waiter, stack->node))
		return function_of(ranking, waiter);
	if (!table_get(&ranking->paths, stack->node))
		table_put(&ranking->paths, stack->node,
			  call_path_of_wait_within(&ranking->stacks, stack->node, PATH_WIDTH));
	return text_copy(table_get(&ranking->paths, stack->node));
}

/* The longest of them is not known, but is at least their mean. */
static void add_short_waits(struct ranking *ranking, const struct waiter *waiter,
			    const struct event *event)
{
	struct short_waits whole = short_waits_get(event);
	struct short_waits waits = short_waits_within(&whole, ranking->trace->start, UINT64_MAX);
	uint64_t total = waits.blocked + waits.queued;

	if (waits.count)
		add_figures(row_for(ranking, waiter, function_of(ranking, waiter),
				    text_copy("short waits, added up"), NULL),
			    waits.count, total, waits.queued, total / waits.count);
}

/* The task did other work meanwhile, so this time is neither blocked nor queued. */
static void add_late_reply(struct ranking *ranking, const struct waiter *waiter,
			   const struct event *event)
{
	struct late_reply reply = late_reply_get(event->values);
	char *cause = text_format("reply from %.*s", (int)reply.peer_length, reply.peer);
	struct figure_row *row = row_for(ranking, waiter, text_copy("(other work meanwhile)"),
					 text_make_printable(cause), NULL);

	add_figures(row, 1, reply.delay, 0, reply.delay);
	row->figures[BLOCKED] = 0;
}

/* The wait may reach beyond the exit, at the end of the time range. */
static void add_wait(struct ranking *ranking, struct waiter *waiter, const struct event *exit)
{
	const struct wait *wait = &waiter->wait;
	uint64_t total = event_clock(exit, ranking->trace->net) - waiter->start;
	uint64_t queued = MIN(exit->time - MIN(wait->woken, exit->time), total);

	waiter->is_waiting = false;
	if (waiter->began_unshown && exit->manner == EXIT_UNSHOWN)
		return;
	add_figures(row_for(ranking, waiter, place_of_wait(ranking, waiter),
			    wait_general_cause(wait),
			    stack_at_time_culprit(ranking->stack_at_time, wait, false)),
		    1, total, queued, total);
	wait_coverage_add(&ranking->findings->waits, wait);
	ranking->findings->lower_bounds += !wait->has_end;
}

static void take(struct ranking *ranking, struct waiter *waiter, const struct event *event)
{
	struct trace *trace = ranking->trace;

	if (event_is_short_waits(event) && !event->hidden)
		add_short_waits(ranking, waiter, event);
	if (event->kind == EVENT_TOPIC_INSTANT && event->topic == TOPIC_LATE_REPLY &&
	    !event->hidden)
		add_late_reply(ranking, waiter, event);
	if (!event_is_frame(event) || event->hidden)
		return;
	if (!trace_is_wait(trace, event->function)) {
		if (event->kind == EVENT_ENTRY)
			vec_push(&waiter->calls, { event->time, event->function });
		else
			waiter->calls.count--;
	} else if (event->kind == EVENT_ENTRY) {
		wait_begin(&waiter->wait, trace, event);
		waiter->start = event_clock(event, trace->net);
		waiter->is_waiting = true;
		waiter->began_unshown = event->manner == ENTRY_UNSHOWN;
	} else {
		wait_finish(&waiter->wait, trace->catalog, event);
		add_wait(ranking, waiter, event);
	}
}

/* For a wait that the time range cuts off: reads on beyond the range for its end and waker. */
static void add_last_wait(struct ranking *ranking, struct waiter *waiter, uint32_t task,
			  const struct event *end)
{
	struct wait_clock *clock = wait_clock_begin(ranking->trace, task, &ranking->findings->waits,
						    ranking->trace->start);

	wait_clock_read(clock, waiter->wait.start);
	if (wait_clock_wait(clock))
		waiter->wait = *wait_clock_wait(clock);
	add_wait(ranking, waiter, end);
	wait_clock_end(clock);
}

/* Tasks are merged by time, since stack_at_time finds wakers cheaply only in that order. */
static void add_waits(struct ranking *ranking)
{
	struct waiter *waiters =
		allocate_array(struct waiter, ranking->trace->catalog->tasks.count);
	struct merge *merge = merge_create(ranking->trace);
	const struct event *events;
	uint32_t task;

	vec_each(number, &ranking->trace->tasks)
		waiters[*number].task = *number;
	for (size_t count; (count = merge_next(merge, &events, &task));)
		for (size_t i = 0; i < count; i++)
			take(ranking, &waiters[task], &events[i]);
	vec_each(number, &ranking->trace->tasks) {
		if (waiters[*number].is_waiting)
			add_last_wait(ranking, &waiters[*number], *number,
				      merge_end_of(merge, *number));
		vec_free(&waiters[*number].calls);
	}
	merge_free(merge);
	free(waiters);
}

/* Then waits outside any call are shown too: a busy service may have no probed calls at all. */
static bool has_wait_stacks(const struct stack_history *stacks)
{
	vec_each(task, &stacks->trace->tasks)
		vec_each(observation, &stacks->tasks[*task])
			if (observation->is_wait && observation->node != STACKS_ROOT)
				return true;
	return false;
}

static void show(struct trace *trace, const struct view_request *request, struct output *output,
		 struct findings *findings)
{
	struct ranking ranking = {
		trace,
		findings,
		.table = { wait_report_columns, "Function", "function", .labels = wait_labels,
			   .label_count = ARRAY_SIZE(wait_labels) },
	};

	stack_history_read(&ranking.stacks, trace);
	ranking.stack_at_time = stack_at_time_create(trace);
	wait_coverage_find(&findings->waits, trace);
	findings->waits.has_totals = true;
	trace->topics |= 1U << TOPIC_SHORT_WAITS | 1U << TOPIC_LATE_REPLY;
	if (has_wait_stacks(&ranking.stacks) || least_wait_until(trace->catalog, UINT64_MAX))
		trace->all_events = filter_rules(trace->filter)->spec->all_events = true;
	add_waits(&ranking);
	vec_each(row, &ranking.table.rows)
		row->losses = losses_of_function(trace, row->function) |
			      (losses_of_function(trace, trace->first_wait) & LOSS_DROPPED);
	figure_table_put(output, &ranking.table, request->columns, &request->order,
			 request->format);
	findings->hides_marks = true;
	figure_table_free(&ranking.table);
	text_set_free(&ranking.row_numbers);
	text_list_free(&ranking.texts);
	stack_at_time_free(ranking.stack_at_time);
	table_clear(&ranking.paths, free);
	stack_history_free(&ranking.stacks);
}

const struct view wait_report_view = { wait_report_columns, show, "func" };

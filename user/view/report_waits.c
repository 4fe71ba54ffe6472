/* A row for each function, cause and waker of the waits that pass the filters. */
#include <sys/param.h>

#include "user/base/text.h"
#include "user/model/net_clock.h"
#include "user/model/task_stream.h"
#include "user/model/whereabouts.h"
#include "user/view/view.h"

enum {
	TOTAL,
	MEAN,
	MOST,
	BLOCKED,
	QUEUED,
	COUNT
};

static const struct column wait_columns[] = {
	{ "total", "Total time", .by_default = true },
	{ "total-avg", " Total avg" },
	{ "total-max", " Total max" },
	{ "blocked", "   Blocked", .by_default = true },
	{ "queued", "    Queued", .by_default = true },
	{ "count", "     Waits", .by_default = true, .unit = UNIT_COUNT },
	{ NULL },
};

static const struct label_column wait_labels[] = { { "Cause", "cause" }, { "Waker", "waker" } };

struct ranking {
	struct trace *trace;
	struct findings *findings;
	struct whereabouts *whereabouts;
	struct figure_table table;
	struct text_set row_numbers;
	VEC(char *) texts; /* that the rows and their numbers borrow */
	VEC(struct open_call) calls; /* of the task, those that are shown */
	struct wait wait;
	uint64_t start; /* of that, on the clock of durations */
	bool is_waiting;
};

static const char *keep(struct ranking *ranking, const char *text)
{
	if (!text)
		return NULL;
	vec_push(&ranking->texts, text_copy(text));
	return *vec_last(&ranking->texts);
}

static struct figure_row *row_for(struct ranking *ranking, const struct wait *wait)
{
	char *function = calls_text(ranking->trace, ranking->calls.items, ranking->calls.count);
	char *cause = wait_cause(wait);
	char *waker = whereabouts_culprit(ranking->whereabouts, wait, false);
	char *key = text_format("%s\n%s\n%s", function ?: "", cause, waker ?: "");
	uint32_t number = text_set_add(&ranking->row_numbers, key, ranking->table.rows.count);

	if (number == ranking->table.rows.count) {
		vec_push(&ranking->texts, key);
		vec_push(&ranking->table.rows,
			 { keep(ranking, function ?: "(no function)"),
			   .labels = { keep(ranking, cause), keep(ranking, waker) } });
	} else {
		free(key);
	}
	free(function);
	free(cause);
	free(waker);
	return &ranking->table.rows.items[number];
}

/* The wait may reach beyond the exit, at the end of the time range. */
static void add_wait(struct ranking *ranking, const struct wait *wait, const struct event *exit)
{
	uint64_t *figures = row_for(ranking, wait)->figures;
	uint64_t total = event_clock(exit, ranking->trace->net) - ranking->start;
	uint64_t queued = MIN(exit->time - MIN(wait->woken, exit->time), total);

	figures[TOTAL] += total;
	figures[MOST] = MAX(figures[MOST], total);
	figures[BLOCKED] += total - queued;
	figures[QUEUED] += queued;
	figures[MEAN] = figures[TOTAL] / ++figures[COUNT];
	wait_evidence_add(&ranking->findings->waits, wait);
	ranking->findings->lower_bounds += !wait->has_end;
	ranking->is_waiting = false;
}

static void put_event(void *context, const struct event *event)
{
	struct ranking *ranking = context;
	struct trace *trace = ranking->trace;

	if (!event_is_frame(event) || event->hidden)
		return;
	if (!trace_is_wait(trace, event->function)) {
		if (event->kind == EVENT_ENTRY)
			vec_push(&ranking->calls, { event->time, event->function });
		else
			ranking->calls.count--;
	} else if (event->kind == EVENT_ENTRY) {
		wait_begin(&ranking->wait, trace->catalog, event,
			   event->function != trace->first_wait);
		ranking->start = event_clock(event, trace->net);
		ranking->is_waiting = true;
	} else {
		wait_finish(&ranking->wait, trace->catalog, event);
		add_wait(ranking, &ranking->wait, event);
	}
}

static void rank_task(struct ranking *ranking, uint32_t task)
{
	struct event end =
		task_stream_run(ranking->trace, task, (struct event_sink){ put_event, ranking });

	if (ranking->is_waiting) {
		struct wait_clock *clock =
			wait_clock_begin(ranking->trace, task, &ranking->findings->waits);

		wait_clock_read(clock, ranking->wait.start);
		add_wait(ranking, wait_clock_wait(clock) ?: &ranking->wait, &end);
		wait_clock_end(clock);
	}
	ranking->calls.count = 0;
}

static void show(struct trace *trace, const struct view_request *request, struct output *output,
		 struct findings *findings)
{
	struct ranking ranking = {
		trace,
		findings,
		whereabouts_create(trace),
		{ wait_columns, "Function", "function", .labels = wait_labels,
		  .label_count = ARRAY_SIZE(wait_labels) },
	};

	wait_evidence_seek(&findings->waits, trace);
	vec_each(task, &trace->tasks)
		rank_task(&ranking, *task);
	figure_table_put(output, &ranking.table, request->columns, &request->order,
			 request->format);
	findings->hides_marks = true;
	figure_table_free(&ranking.table);
	text_set_free(&ranking.row_numbers);
	vec_each(text, &ranking.texts)
		free(*text);
	vec_free(&ranking.texts);
	vec_free(&ranking.calls);
	whereabouts_free(ranking.whereabouts);
}

const struct view wait_report_view = { wait_columns, show, "func" };

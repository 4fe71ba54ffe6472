#include "user/model/stats/interval_stats.h"

struct active_frame {
	uint64_t start;
	uint64_t counted; /* its total time has been counted up to here */
	uint32_t function;
	bool is_whole; /* its entry was a call that was seen */
	bool is_outermost; /* of its function's frames; only that one has a total time */
};

struct active_task {
	VEC(struct active_frame) frames;
	struct table open; /* the functions that have a frame */
	uint64_t counted; /* its self times have been counted up to here */
	bool is_waiting;
};

static struct function_interval *row_of(struct interval_stats *stats, uint32_t function)
{
	struct function_interval *row = table_get(&stats->functions, function);

	if (!row) {
		row = allocate(struct function_interval);
		row->function = function;
		table_put(&stats->functions, function, row);
	}
	return row;
}

/* Advances *counted to `time`. An event that -t deferred may be older, and then adds nothing. */
static uint64_t take_time(uint64_t *counted, uint64_t time)
{
	uint64_t passed = time > *counted ? time - *counted : 0;

	*counted += passed;
	return passed;
}

/* As in `report`, a wait is no part of a function's self time. */
static void count_self(struct interval_stats *stats, struct active_task *task, uint64_t time)
{
	uint64_t passed = take_time(&task->counted, time);

	if (task->frames.count && !task->is_waiting)
		row_of(stats, vec_last(&task->frames)->function)->self += passed;
}

static void count_total(struct interval_stats *stats, struct active_frame *frame, uint64_t time)
{
	if (frame->is_outermost)
		row_of(stats, frame->function)->total += take_time(&frame->counted, time);
}

static void enter(struct interval_stats *stats, struct active_task *task, const struct event *entry)
{
	bool is_call = entry->manner == ENTRY_CALLED;

	vec_push(&task->frames, { entry->time, task->counted, entry->function, is_call,
				  !table_get(&task->open, entry->function) });
	table_put(&task->open, entry->function, task);
	row_of(stats, entry->function)->calls += is_call;
}

static void leave(struct interval_stats *stats, struct active_task *task, const struct event *exit)
{
	struct active_frame *frame = &task->frames.items[--task->frames.count];
	struct function_interval *row = row_of(stats, frame->function);
	uint64_t duration = exit->time - frame->start;

	count_total(stats, frame, exit->time);
	if (frame->is_outermost)
		table_remove(&task->open, frame->function);
	if (!frame->is_whole || exit->manner != EXIT_RETURNED)
		return;
	row->shortest = !row->spread.count || duration < row->shortest ? duration : row->shortest;
	distribution_add(&row->spread, duration);
	row->longest = duration > row->longest ? duration : row->longest;
}

static void free_task(void *context)
{
	struct active_task *task = context;

	vec_free(&task->frames);
	table_clear(&task->open, NULL);
	free(task);
}

static void end_task(struct interval_stats *stats, uint32_t number, uint64_t time)
{
	struct active_task *task = table_get(&stats->tasks, number);

	vec_each(frame, &task->frames)
		count_total(stats, frame, time);
	table_remove(&stats->tasks, number);
	free_task(task);
}

void interval_stats_put(struct interval_stats *stats, uint32_t number, const struct event *event)
{
	struct active_task *task = table_get(&stats->tasks, number);

	if (event->kind == EVENT_TOPIC_INSTANT)
		return;
	if (!task) {
		task = allocate(struct active_task);
		table_put(&stats->tasks, number, task);
	}
	count_self(stats, task, event->time);
	if (event_ends_wait(event))
		task->is_waiting = event->kind == EVENT_SWITCH_OUT;
	stats->marks += event->kind == EVENT_LOST || event->kind == EVENT_GAP;
	if (event->kind == EVENT_ENTRY)
		enter(stats, task, event);
	else if (event->kind == EVENT_EXIT && task->frames.count)
		leave(stats, task, event);
	else if (event->kind == EVENT_TASK_EXIT)
		end_task(stats, number, event->time);
}

void interval_stats_close(struct interval_stats *stats, uint64_t time)
{
	table_each(slot, &stats->tasks) {
		struct active_task *task = slot->value;

		count_self(stats, task, time);
		vec_each(frame, &task->frames)
			count_total(stats, frame, time);
	}
}

static void free_row(void *row)
{
	distribution_free(&((struct function_interval *)row)->spread);
	free(row);
}

void interval_stats_restart(struct interval_stats *stats)
{
	table_clear(&stats->functions, free_row);
	stats->marks = 0;
}

void interval_stats_free(struct interval_stats *stats)
{
	interval_stats_restart(stats);
	table_clear(&stats->tasks, free_task);
}

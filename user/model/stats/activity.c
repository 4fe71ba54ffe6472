#include "user/model/stats/activity.h"

struct active_frame {
	uint64_t start;
	uint64_t counted; /* its total time is, up to here */
	uint32_t function;
	bool is_whole; /* so far: it was called, and seen to be */
	bool is_outermost; /* of its function's frames; only that one has a total time */
};

struct active_task {
	VEC(struct active_frame) frames;
	struct table open; /* the functions that have a frame */
	uint64_t counted; /* its self times are, up to here */
	bool is_waiting;
};

static struct function_activity *row_of(struct activity *activity, uint32_t function)
{
	struct function_activity *row = table_get(&activity->functions, function);

	if (!row) {
		row = allocate(struct function_activity);
		row->function = function;
		table_put(&activity->functions, function, row);
	}
	return row;
}

/* An event that a filter held back may be older than the end of the last stretch. */
static uint64_t take_time(uint64_t *counted, uint64_t time)
{
	uint64_t passed = time > *counted ? time - *counted : 0;

	*counted += passed;
	return passed;
}

/* As in `report`, a wait is no part of a function's self time. */
static void count_self(struct activity *activity, struct active_task *task, uint64_t time)
{
	uint64_t passed = take_time(&task->counted, time);

	if (task->frames.count && !task->is_waiting)
		row_of(activity, vec_last(&task->frames)->function)->self += passed;
}

static void count_total(struct activity *activity, struct active_frame *frame, uint64_t time)
{
	if (frame->is_outermost)
		row_of(activity, frame->function)->total += take_time(&frame->counted, time);
}

static void enter(struct activity *activity, struct active_task *task, const struct event *entry)
{
	bool is_call = entry->manner == ENTRY_CALLED;

	vec_push(&task->frames, { entry->time, task->counted, entry->function, is_call,
				  !table_get(&task->open, entry->function) });
	table_put(&task->open, entry->function, task);
	row_of(activity, entry->function)->calls += is_call;
}

static void leave(struct activity *activity, struct active_task *task, const struct event *exit)
{
	struct active_frame *frame = &task->frames.items[--task->frames.count];
	struct function_activity *row = row_of(activity, frame->function);
	uint64_t duration = exit->time - frame->start;

	count_total(activity, frame, exit->time);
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

static void end_task(struct activity *activity, uint32_t number, uint64_t time)
{
	struct active_task *task = table_get(&activity->tasks, number);

	vec_each(frame, &task->frames)
		count_total(activity, frame, time);
	table_remove(&activity->tasks, number);
	free_task(task);
}

void activity_put(struct activity *activity, uint32_t number, const struct event *event)
{
	struct active_task *task = table_get(&activity->tasks, number);

	if (event->kind == EVENT_TOPIC_INSTANT)
		return;
	if (!task) {
		task = allocate(struct active_task);
		table_put(&activity->tasks, number, task);
	}
	count_self(activity, task, event->time);
	if (event_ends_wait(event))
		task->is_waiting = event->kind == EVENT_SWITCH_OUT;
	activity->marks += event->kind == EVENT_LOST || event->kind == EVENT_GAP;
	if (event->kind == EVENT_ENTRY)
		enter(activity, task, event);
	else if (event->kind == EVENT_EXIT && task->frames.count)
		leave(activity, task, event);
	else if (event->kind == EVENT_TASK_EXIT)
		end_task(activity, number, event->time);
}

void activity_settle(struct activity *activity, uint64_t time)
{
	table_each(slot, &activity->tasks) {
		struct active_task *task = slot->value;

		count_self(activity, task, time);
		vec_each(frame, &task->frames)
			count_total(activity, frame, time);
	}
}

static void free_row(void *row)
{
	distribution_free(&((struct function_activity *)row)->spread);
	free(row);
}

void activity_restart(struct activity *activity)
{
	table_clear(&activity->functions, free_row);
	activity->marks = 0;
}

void activity_free(struct activity *activity)
{
	activity_restart(activity);
	table_clear(&activity->tasks, free_task);
}

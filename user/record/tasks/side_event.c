#include "user/record/tasks/side_event.h"

#include "user/record/frames/hits.h"
#include "user/record/frames/postponed.h"
#include "user/record/tasks/tasks.h"

static int compare_notices(const void *left, const void *right)
{
	const struct task_notice *a = left, *b = right;

	return compare_numbers(a->event.time, b->event.time) ?: compare_numbers(a->order, b->order);
}

void notices_sort(notice_vec *notices)
{
	for (size_t i = 0; i < notices->count; i++)
		notices->items[i].order = i;
	vec_sort(notices, compare_notices);
}

void notices_drop(notice_vec *notices, size_t count)
{
	if (!count)
		return;
	for (size_t i = 0; i < count; i++)
		event_free_values(&notices->items[i].event);
	notices->count -= count;
	memmove(notices->items, notices->items + count, notices->count * sizeof(*notices->items));
}

void notices_free(notice_vec *notices)
{
	notices_drop(notices, notices->count);
	vec_free(notices);
}

static void enter_kernel(const struct task_notice *notice, struct task *task)
{
	if (notice->kind == NOTICE_INNER_FRAME && !task->kernel_frames.count)
		return;
	task_advance(task, notice->event.time);
	vec_push(&task->kernel_frames, notice->event.function);
	task_emit_any(task, notice->event);
}

static void leave_kernel(const struct task_notice *notice, struct task *task)
{
	size_t count = task->kernel_frames.count;

	while (count && task->kernel_frames.items[count - 1] != notice->event.function)
		count--;
	if (!count)
		return;
	task_close_kernel_frames(task, count, EXIT_UNOBSERVED);
	task_advance(task, notice->event.time);
	task->kernel_frames.count--;
	task_emit_any(task, notice->event);
}

void notice_apply(const struct task_notice *notice, struct task *task)
{
	const struct event *event = &notice->event;

	if (!task->sink.put)
		return;
	if (notice->kind == NOTICE_OUTER_FRAME || event->kind == EVENT_LOST)
		task_close_kernel_frames(task, 0, EXIT_UNOBSERVED);
	if (notice->ip && task->process->bpf && !task->kernel_frames.count)
		hits_interruption(task, notice);
	if (notice->kind == NOTICE_EXEC) {
		tasks_replace_image(task, event->time);
	} else if (notice->kind == NOTICE_PYTHON) {
		python_frames_apply(task, notice->python, *event);
	} else if (event->kind == EVENT_ENTRY) {
		enter_kernel(notice, task);
	} else if (event->kind == EVENT_EXIT) {
		leave_kernel(notice, task);
	} else {
		task_advance(task, event->time);
		postponed_emit(task, notice);
		if (event->kind == EVENT_SWITCH_IN)
			task_trust_returns(task);
	}
}

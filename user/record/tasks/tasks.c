#include "user/record/tasks/tasks.h"

#include <errno.h>

#include "user/base/error.h"
#include "user/base/text.h"

struct task *tasks_find(struct tasks *tasks, uint32_t id)
{
	if (!tasks->recent || tasks->recent->id != id)
		tasks->recent = table_get(&tasks->by_id, id);
	return tasks->recent;
}

void tasks_mark_gap(struct tasks *tasks, struct task *task, const char *reason)
{
	tasks->gaps++;
	task_input(task, INPUT_MARK,
		   .event = { .kind = EVENT_GAP,
			      .value = catalog_add_text(tasks->binaries->catalog, reason) });
}

void tasks_mark_failure(struct tasks *tasks, struct task *task, int status)
{
	if (!status || status == -ESRCH)
		return;
	if (task_is_traced(task))
		tasks_mark_gap(tasks, task, failure());
	else
		tasks_warn(tasks, "%s", failure());
}

uint32_t tasks_kernel_function(struct tasks *tasks, const char *name)
{
	struct catalog *catalog = tasks->binaries->catalog;
	uint32_t text = catalog_add_text(catalog, name);
	uintptr_t known = (uintptr_t)table_get(&tasks->kernel_functions, text);

	if (!known) {
		catalog_add_function_to(catalog, KERNEL_MODULE, name)->in_kernel = true;
		known = catalog->functions.count;
		table_put(&tasks->kernel_functions, text, (void *)known);
	}
	return known - 1;
}

void tasks_obey_signal(struct tasks *tasks, int signal, uint64_t time)
{
	uint32_t actions = tasks->binaries->selection->watches.signal_actions[signal];

	if (actions)
		filter_switch(tasks->filter, time, actions);
}

void tasks_warn(struct tasks *tasks, const char *format, ...)
{
	char text[256];

	text_print_arguments(text, format);
	catalog_add_fact(tasks->binaries->catalog, "note", "%s", text);
	notice("%s", text);
}

/* After the first call, an unfiltered task's sink bypasses this function. */
static void note_call_and_write(void *context, const struct event *event)
{
	struct task *task = context;

	task->has_calls |= event->kind == EVENT_ENTRY;
	if (task->has_calls && task->track.sink.put == note_call_and_write)
		task->track.sink = task->output;
	task->output.put(task->output.context, event);
}

static void write_and_show(void *context, const struct event *event)
{
	struct task *task = context;
	struct event_sink writer = task_writer_sink(task->writer);

	writer.put(writer.context, event);
	vec_each(observer, task->observers)
		if (observer->put)
			observer->put(observer->context, task->number, event);
}

void tasks_begin_events(struct tasks *tasks, struct task *task, uint64_t time, pid_t parent)
{
	struct catalog *catalog = tasks->binaries->catalog;

	task->track.time = time;
	task->number = catalog_add_task(
		catalog, (struct catalog_task){ time, task->visible_id, task->process->visible_id,
						parent, catalog_add_text(catalog, task->name) });
	task->writer = writer_begin_task(tasks->writer, task->number);
	task->observers = &tasks->observers;
	task->output = tasks->observers.count ? (struct event_sink){ write_and_show, task } :
						task_writer_sink(task->writer);
	table_put(&tasks->by_visible_id, task->visible_id, task);
	task->track.filter =
		filter_begin_task(tasks->filter, (struct event_sink){ note_call_and_write, task });
	task->track.sink = task_filter_sink(task->track.filter);
	capture_note(tasks->binaries->capture, CAPTURE_BEGIN, &task->track, task->number);
}

void tasks_end_events(struct tasks *tasks, struct task *task)
{
	if (!task_is_traced(task))
		return;
	if (tasks->binaries->instrumenter->end_events)
		tasks->binaries->instrumenter->end_events(task);
	if (table_get(&tasks->by_visible_id, task->visible_id) == task)
		table_remove(&tasks->by_visible_id, task->visible_id);
	task_input(task, INPUT_END);
	task_filter_end(task->track.filter);
	tasks->has_calls |= task->has_calls;
	task_writer_end(task->writer);
}

struct task *tasks_add(struct tasks *tasks, uint32_t id, uint32_t process_id, pid_t visible_id)
{
	struct binaries *binaries = tasks->binaries;
	struct process *process = table_get(&tasks->processes, process_id) ?:
					  process_create(binaries, process_id, visible_id);
	struct task *task = allocate_zeroed(1, binaries->instrumenter->task_size ?: sizeof(*task));

	*task = (struct task){ .process = process, id, visible_id };
	rebuilder_init(&task->track, &process->space);
	capture_note(binaries->capture, CAPTURE_TRACK, &task->track, (uintptr_t)&process->space);
	process->tasks++;
	table_put(&tasks->processes, process_id, process);
	table_put(&tasks->by_id, id, task);
	return task;
}

void tasks_remove(struct tasks *tasks, struct task *task)
{
	struct process *process = task->process;

	tasks_end_events(tasks, task);
	capture_note(tasks->binaries->capture, CAPTURE_FREE_TRACK, &task->track, 0);
	rebuilder_free(&task->track);
	table_remove(&tasks->by_id, task->id);
	tasks->recent = NULL;
	process->leaderless |= task->id == process->id;
	vec_free(&task->python);
	free(task);
	if (--process->tasks)
		return;
	table_remove(&tasks->processes, process->id);
	sources_forget(&tasks->sources, process);
	if (tasks->binaries->instrumenter->end_process)
		tasks->binaries->instrumenter->end_process(process);
	process_free(process);
}

void tasks_flush(struct tasks *tasks, uint64_t now)
{
	table_each(slot, &tasks->by_id) {
		struct task *task = slot->value;

		if (!task_is_traced(task))
			continue;
		task_input(task, INPUT_FLUSH, now);
		task_filter_advance(task->track.filter, now);
	}
}

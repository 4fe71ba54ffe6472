#include "user/record/tasks/tasks.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/text.h"
#include "user/record/frames/backtraces.h"
#include "user/record/frames/postponed.h"
#include "user/record/frames/stacks.h"

/* Each keeps a few descriptors open. */
#define MOST_RETIRED 1024

struct task *tasks_find(struct tasks *tasks, uint32_t id)
{
	if (!tasks->recent || tasks->recent->id != id)
		tasks->recent = table_get(&tasks->by_id, id);
	return tasks->recent;
}

void tasks_mark(struct tasks *tasks, struct task *task, const char *reason)
{
	task_emit(task,
		  (struct event){ .kind = EVENT_GAP,
				  .value = catalog_add_text(tasks->binaries->catalog, reason) });
}

void tasks_mark_gap(struct tasks *tasks, struct task *task, const char *reason)
{
	tasks->gaps++;
	tasks_mark(tasks, task, reason);
}

void tasks_mark_failure(struct tasks *tasks, struct task *task, int status)
{
	if (!status || status == -ESRCH)
		return;
	if (task->sink.put)
		tasks_mark_gap(tasks, task, failure());
	else
		tasks_warn(tasks, "%s", failure());
}

void tasks_scan(struct tasks *tasks, struct task *task)
{
	tasks_mark_failure(tasks, task, process_scan(task->process, task->visible_id, task->time));
	sources_see_code(&tasks->sources, task->process);
	lifecycle_see_libraries(&tasks->lifecycle, task);
}

/* Libraries may come while the first scan is at work, and before the loader has its probe. */
void tasks_meet_program(struct tasks *tasks, struct task *task, const struct task_record *record)
{
	const struct mapping *mapping;

	tasks_scan(tasks, task);
	tasks_scan(tasks, task);
	tasks_mark_failure(tasks, task,
			   process_check_unmoved(task->process, task->visible_id, record->code));
	mapping = process_mapping(task->process, record->code);
	if (tasks->ubiquitous && !task->process->is_altered &&
	    (!mapping || mapping->binary != tasks->ubiquitous))
		process_assume(task->process, tasks->ubiquitous, record->code, task->time);
}

void tasks_follow(struct tasks *tasks, struct task *task)
{
	task->followed_since = clock_now();
	if (sources_follow(&tasks->sources, task->visible_id, false))
		tasks_warn(tasks, "%s", failure());
}

void tasks_attach(struct tasks *tasks, struct binary *binary)
{
	int status = binary->everywhere ? attachment_add_all(binary->everywhere) : 0;

	table_each(slot, &tasks->families) {
		struct process *process = ((struct thread_group *)slot->value)->process;
		int own = process_attachment(process, binary) ? process_attach(process, binary) : 0;

		status = own && own != -ESRCH ? own : status;
	}
	if (!status)
		return;
	tasks_warn(tasks, "%s", failure());
	binary->admitted = SIZE_MAX;
}

void tasks_await_snapshot(struct tasks *tasks, struct task *task)
{
	if (task->awaits_snapshot || !task->sink.put || task->process->lost_probes)
		return;
	task->awaits_snapshot = true;
	bpf_session_request_snapshot(tasks->bpf, task->id, true);
}

void tasks_stop_awaiting(struct tasks *tasks, struct task *task)
{
	if (task->awaits_snapshot)
		bpf_session_request_snapshot(tasks->bpf, task->id, false);
	task->awaits_snapshot = false;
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

bool tasks_obey_signal(struct tasks *tasks, int signal, uint64_t time)
{
	uint32_t actions = tasks->binaries->selection->observations.signal_actions[signal];

	if (actions)
		filter_switch(tasks->filter, time, actions);
	return actions;
}

void tasks_note_signal(struct tasks *tasks, struct task *task, int signal, bool is_handled)
{
	lifecycle_emit(task,
		       lifecycle_describe_signal(&tasks->lifecycle, task, signal, is_handled));
}

void tasks_warn(struct tasks *tasks, const char *format, ...)
{
	va_list arguments;
	char text[256];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	catalog_add_fact(tasks->binaries->catalog, "note", "%s", text);
	notice("%s", text);
}

/* Once a call has been written, an unfiltered task's events need not come by here. */
static void note_call_and_write(void *context, const struct event *event)
{
	struct task *task = context;

	task->has_calls |= event->kind == EVENT_ENTRY;
	if (task->has_calls && task->sink.put == note_call_and_write)
		task->sink = task->output;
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

void tasks_begin_events(struct tasks *tasks, struct task *task, uint64_t time, pid_t parent,
			const char *name)
{
	struct catalog *catalog = tasks->binaries->catalog;

	task->time = time;
	task->number = catalog_add_task(
		catalog, (struct catalog_task){ time, task->visible_id, task->process->visible_id,
						parent, catalog_add_text(catalog, name) });
	task->writer = writer_begin_task(tasks->writer, task->number);
	task->observers = &tasks->observers;
	task->output = tasks->observers.count ? (struct event_sink){ write_and_show, task } :
						task_writer_sink(task->writer);
	if (tasks->bpf)
		table_put(&tasks->by_visible_id, task->visible_id, task);
	task->filter =
		filter_begin_task(tasks->filter, (struct event_sink){ note_call_and_write, task });
	task->sink = task_filter_sink(task->filter);
}

void tasks_end_events(struct tasks *tasks, struct task *task)
{
	if (!task->sink.put)
		return;
	tasks_stop_awaiting(tasks, task);
	if (table_get(&tasks->by_visible_id, task->visible_id) == task)
		table_remove(&tasks->by_visible_id, task->visible_id);
	task->kernel_frames.count = 0;
	lifecycle_end(&tasks->lifecycle, task, ENDING_UNTRACED);
	task_release_held(task);
	postponed_free(task);
	task_filter_end(task->filter);
	tasks->has_calls |= task->has_calls;
	task_writer_end(task->writer);
	task->sink.put = NULL;
}

struct task *tasks_add(struct tasks *tasks, uint32_t id, uint32_t process, pid_t visible_id)
{
	struct thread_group *thread_group = table_get(&tasks->families, process);
	struct task *task = allocate(struct task);

	if (!thread_group) {
		thread_group = allocate(struct thread_group);
		thread_group->process =
			process_create(tasks->binaries, tasks->bpf, process, visible_id);
		table_put(&tasks->families, process, thread_group);
	}
	*task = (struct task){ id, visible_id, thread_group, thread_group->process,
			       .stack = &task->home };
	task->estimates = tasks->binaries->selection->estimates_returns;
	task->process->tasks++;
	table_put(&tasks->by_id, task->id, task);
	return task;
}

bool tasks_any_leaderless(const struct tasks *tasks)
{
	table_each(slot, &tasks->families)
		if (((struct thread_group *)slot->value)->process->leaderless)
			return true;
	return false;
}

/*
 * When a link is closed, the kernel takes its breakpoints from every process that no other link
 * claims, and a link knows its process by the first thread's memory. So a process without that
 * thread keeps its probes only as long as the others' links stay open.
 */
static void retire(struct tasks *tasks, struct process *process)
{
	vec_append(&tasks->retired, process->attachments.items, process->attachments.count);
	process->attachments.count = 0;
	if (tasks->retired.count < MOST_RETIRED && tasks_any_leaderless(tasks))
		return;
	table_each(slot, &tasks->by_id) {
		struct task *task = slot->value;

		if (task->process->leaderless)
			tasks_mark_gap(tasks, task,
				       "probes were lost, as the main thread had ended");
	}
	vec_each(attachment, &tasks->retired)
		attachment_free(attachment);
	vec_free(&tasks->retired);
}

void tasks_remove(struct tasks *tasks, struct task *task)
{
	struct process *process = task->process;

	tasks_end_events(tasks, task);
	stacks_drop_fiber(task, EXIT_REPLACED);
	table_remove(&tasks->by_id, task->id);
	tasks->recent = NULL;
	process->leaderless |= task->id == process->id;
	if (!--process->tasks) {
		table_remove(&tasks->families, process->id);
		sources_forget(&tasks->sources, process);
		stacks_free_fibers(task->thread_group);
		free(task->thread_group);
		if (process->bpf)
			retire(tasks, process);
		process_free(process);
	}
	vec_free(&task->home.frames);
	vec_free(&task->home.segments);
	vec_free(&task->kernel_frames);
	vec_free(&task->counts);
	python_task_clear(&task->python);
	readings_free(&task->readings);
	backtraces_free(task->backtraces);
	free(task);
}

void tasks_replace_image(struct task *task, uint64_t time)
{
	task_advance(task, time);
	task_close_kernel_frames(task, 0, EXIT_RETURNED);
	stacks_drop_fiber(task, EXIT_REPLACED);
	task_close_to(task, 0, EXIT_REPLACED);
	stacks_free_fibers(task->thread_group);
	python_task_clear(&task->python);
	task->home.sp = task->signal_stack.size = 0;
	task->switching = false;
}

void tasks_flush(struct tasks *tasks, uint64_t now)
{
	table_each(slot, &tasks->by_id) {
		struct task *task = slot->value;

		if (!task->sink.put)
			continue;
		task_release_held(task);
		postponed_release(task, now);
		task_filter_advance(task->filter, now);
	}
}

void tasks_free(struct tasks *tasks)
{
	VEC(struct task *) left = { 0 };

	table_each(slot, &tasks->by_id)
		vec_push(&left, slot->value);
	vec_each(task, &left)
		tasks_remove(tasks, *task);
	vec_free(&left);
	lifecycle_free(&tasks->lifecycle);
	table_clear(&tasks->by_id, NULL);
	table_clear(&tasks->families, NULL);
	table_clear(&tasks->by_visible_id, NULL);
	table_clear(&tasks->kernel_functions, NULL);
}

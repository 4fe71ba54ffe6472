#include "user/record/engines/mcount/task_events.h"

#include "user/record/engines/mcount/stream.h"
#include "user/record/host/proc.h"
#include "user/record/tasks/lifecycle.h"

static struct tasks *tasks_of(const struct task_events *task_events)
{
	return task_events->channel->registry->decoder.tasks;
}

void task_events_take_perf(struct task_events *task_events, struct side_event side)
{
	if (side.kind != SIDE_EVENT && !task_events->channel->registry->has_statuses)
		vec_push(&task_events->queue, side);
	if (side.kind == SIDE_EXEC) /* for its new name */
		side.kind = SIDE_EVENT;
	if (side.kind == SIDE_EVENT)
		registry_push(task_events->channel->registry, &side);
}

static void learn_id(struct task_events *task_events, uint32_t id, uintptr_t visible_id)
{
	if (visible_id)
		table_put(&task_events->visible_ids, id, (void *)visible_id);
}

void task_events_take_record(struct task_events *task_events, const struct record *record)
{
	const struct position_record *position = (const void *)record;
	const struct task_record *change = (const void *)record;
	struct side_event side = { { record->time },
				   .task = (uintptr_t)table_get(&task_events->visible_ids,
								record->task) };

	if (record->kind == RECORD_ADOPT)
		learn_id(task_events, record->task, change->visible_id);
	if (record->kind == RECORD_FORK) {
		learn_id(task_events, change->other, change->visible_id);
		side = (struct side_event){ side.event, .task = change->visible_id,
					    .parent = side.task, .kind = SIDE_FORK,
					    .is_thread = change->other != change->process };
	} else if (record->kind == RECORD_EXEC) {
		table_remove(&task_events->visible_ids, change->other);
		learn_id(task_events, record->task, change->visible_id);
		side = (struct side_event){ side.event, .task = change->visible_id,
					    .kind = SIDE_EXEC };
		side.event.value =
			catalog_add_text(tasks_of(task_events)->binaries->catalog, change->comm);
	} else if (record->kind == RECORD_EXIT) {
		table_remove(&task_events->visible_ids, record->task);
		side.kind = SIDE_EXIT;
		side.number = change->status;
	} else if (record->kind == RECORD_SIGNAL) {
		side.kind = SIDE_SIGNAL;
		side.number = (int)position->signal;
		side.is_handled = position->handler;
	} else {
		return;
	}
	vec_push(&task_events->queue, side);
}

static void apply_fork(struct task_registry *registry, const struct side_event *fork)
{
	const struct stream *stream = table_get(&registry->by_task, fork->parent);
	struct task *parent = stream ? stream->task : NULL, *child;

	if (!parent)
		return;
	child = registry_add_task(registry, fork->task,
				  fork->is_thread ? parent->process->id : fork->task, fork->parent,
				  fork->event.time);
	lifecycle_fork(registry->decoder.tasks, parent, child, fork->event.time);
}

static void note_exec(const struct task_events *task_events, const struct side_event *exec)
{
	registry_note_exec(
		task_events->channel->registry, exec->task, exec->event.time,
		tasks_of(task_events)->binaries->catalog->texts.items[exec->event.value]);
}

static bool expects_hello(const struct task_events *task_events, uint32_t process)
{
	vec_each(expected, &task_events->channel->execs)
		if (expected->process == process)
			return true;
	return !task_events->channel->registry->has_runtime_started;
}

/* A process that forks, execs or exits before the runtime's hello has run without the runtime. */
static void settle_exec(struct task_events *task_events, uint32_t process)
{
	struct task_registry *registry = task_events->channel->registry;
	struct side_event *exec = table_remove(&task_events->unconfirmed, process);
	const struct stream *stream = table_get(&registry->by_task, process);

	if (exec && (!stream || stream->hello_time < exec->event.time))
		note_exec(task_events, exec);
	free(exec);
}

static void apply(struct task_events *task_events, const struct side_event *side)
{
	struct task_registry *registry = task_events->channel->registry;
	struct stream *stream;

	if (side->kind != SIDE_SIGNAL)
		settle_exec(task_events, side->kind == SIDE_FORK ? side->parent : side->task);
	stream = table_get(&registry->by_task, side->task);
	if (side->kind == SIDE_FORK) {
		apply_fork(registry, side);
	} else if (side->kind == SIDE_SIGNAL && stream) {
		lifecycle_signal(tasks_of(task_events), stream->task, side->event.time,
				 side->number, side->is_handled);
	} else if (stream && side->event.time < stream->hello_time) {
		return; /* it was the former program's */
	} else if (side->kind == SIDE_EXEC && expects_hello(task_events, side->task)) {
		/* The hello, if one comes, shows the program's path and arguments. */
		table_put(&task_events->unconfirmed, side->task, duplicate(side, sizeof(*side)));
	} else if (side->kind == SIDE_EXEC) {
		note_exec(task_events, side);
	} else if (side->kind == SIDE_EXIT && stream) {
		/* Perf also reports an exit in an exec that gains privileges. */
		stream->runs_unseen = !registry->has_statuses && stream->lacks_runtime &&
				      proc_is_running((pid_t)side->task);
		stream->exited |= !stream->runs_unseen;
		stream->exit_time = side->event.time;
		stream->status = side->number;
	}
}

/* Perf's ring buffers are read one by one, so only what came before the cutoff is complete. */
void task_events_run(struct task_events *task_events)
{
	const struct task_registry *registry = task_events->channel->registry;
	uint64_t until = registry->has_statuses ? UINT64_MAX : registry->cutoff;

	for (struct side_event side; merge_take(&task_events->queue, until, &side);)
		apply(task_events, &side);
}

void task_events_free(struct task_events *task_events)
{
	vec_free(&task_events->queue);
	table_clear(&task_events->visible_ids, NULL);
	table_clear(&task_events->unconfirmed, free);
}

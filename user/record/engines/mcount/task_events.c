#include "user/record/engines/mcount/task_events.h"

#include <stdio.h>

static void enqueue(struct task_events *task_events, struct happening happening)
{
	size_t rank = vec_rank(&task_events->queue, happening.time);
	struct happening *place;

	vec_push(&task_events->queue, happening);
	place = &task_events->queue.items[rank];
	memmove(place + 1, place, (task_events->queue.count - rank - 1) * sizeof(*place));
	*place = happening;
}

static struct tasks *tasks_of(const struct task_events *task_events)
{
	return task_events->channel->streams->decoder.tasks;
}

bool task_events_take_notice(struct task_events *task_events, const struct task_notice *notice)
{
	const struct event *event = &notice->event;
	struct happening happening = { event->time,    HAPPENED_EXEC,  notice->task,
				       notice->parent, ENDING_UNKNOWN, notice->is_thread };
	bool is_own = notice->kind == NOTICE_BIRTH || notice->kind == NOTICE_EXIT;

	if (is_own)
		happening.kind = notice->kind == NOTICE_BIRTH ? HAPPENED_BIRTH : HAPPENED_EXIT;
	else if (event->kind == EVENT_TASK_NAME && event->hidden)
		snprintf(happening.name, sizeof(happening.name), "%s",
			 tasks_of(task_events)->binaries->catalog->texts.items[event->value]);
	else
		return false;
	if (!task_events->channel->streams->has_statuses)
		enqueue(task_events, happening);
	return is_own;
}

static uint32_t visible_id_of(const struct task_events *task_events, uint32_t id)
{
	return (uintptr_t)table_get(&task_events->visible_ids, id);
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
	struct happening happening = { record->time,
				       .task = visible_id_of(task_events, record->task) };

	if (record->kind == RECORD_FORK) {
		learn_id(task_events, change->other, change->visible_id);
		happening = (struct happening){ record->time, HAPPENED_BIRTH, change->visible_id,
						happening.task,
						.is_thread = change->other != change->process };
	} else if (record->kind == RECORD_EXEC) {
		table_remove(&task_events->visible_ids, change->other);
		learn_id(task_events, record->task, change->visible_id);
		happening = (struct happening){ record->time, HAPPENED_EXEC, change->visible_id };
		memcpy(happening.name, change->comm, sizeof(happening.name));
	} else if (record->kind == RECORD_EXIT) {
		table_remove(&task_events->visible_ids, record->task);
		happening.kind = HAPPENED_EXIT;
		happening.number = change->status;
	} else if (record->kind == RECORD_SIGNAL) {
		happening.kind = HAPPENED_SIGNAL;
		happening.number = (int)position->signal;
		happening.is_handled = position->handler;
	} else {
		return;
	}
	enqueue(task_events, happening);
}

static void tell(struct stream *stream, uint64_t time, const uint8_t *values)
{
	if (values)
		stream_notify(stream, &(struct task_notice){ { time, .values = values,
							       .topic = TOPIC_LIFECYCLE,
							       .kind = EVENT_TOPIC_INSTANT } });
}

static void apply_birth(struct streams *streams, const struct happening *birth)
{
	struct lifecycle *lifecycle = &streams->decoder.tasks->lifecycle;
	struct stream *parent = table_get(&streams->by_task, birth->parent);
	pid_t parent_process;
	struct task *task;

	if (!parent)
		return;
	parent_process = parent->task->process->visible_id;
	task = streams_bear(streams, birth->task,
			    birth->is_thread ? (uint32_t)parent_process : birth->task,
			    birth->parent, birth->time);
	lifecycle_begin(lifecycle, task, (pid_t)birth->parent, parent_process);
	if (!birth->is_thread)
		tell(parent, birth->time, lifecycle_describe_fork(lifecycle, (pid_t)birth->task));
}

static bool will_greet(const struct task_events *task_events, uint32_t process)
{
	vec_each(expected, &task_events->channel->execs)
		if (expected->process == process)
			return true;
	return !task_events->channel->streams->is_greeted;
}

/* The greeting, if one comes, shows the program's path and arguments. */
static void apply_exec(struct task_events *task_events, const struct happening *exec)
{
	if (will_greet(task_events, exec->task))
		table_put(&task_events->unconfirmed, exec->task, duplicate(exec, sizeof(*exec)));
	else
		streams_note_exec(task_events->channel->streams, exec->task, exec->time,
				  exec->name);
}

/* What a process does before the runtime has greeted, it does after an exec that never will. */
static void settle_exec(struct task_events *task_events, uint32_t process)
{
	struct streams *streams = task_events->channel->streams;
	struct happening *exec = table_get(&task_events->unconfirmed, process);
	const struct stream *stream = table_get(&streams->by_task, process);

	if (exec && (!stream || stream->greeted < exec->time))
		streams_note_exec(streams, process, exec->time, exec->name);
	table_remove(&task_events->unconfirmed, process);
	free(exec);
}

static void apply(struct task_events *task_events, const struct happening *happening)
{
	struct streams *streams = task_events->channel->streams;
	struct stream *stream;

	if (happening->kind != HAPPENED_SIGNAL)
		settle_exec(task_events, happening->kind == HAPPENED_BIRTH ? happening->parent :
									     happening->task);
	stream = table_get(&streams->by_task, happening->task);
	if (happening->kind == HAPPENED_BIRTH) {
		apply_birth(streams, happening);
	} else if (happening->kind == HAPPENED_SIGNAL && stream) {
		tell(stream, happening->time,
		     lifecycle_describe_signal(&tasks_of(task_events)->lifecycle, stream->task,
					       happening->number, happening->is_handled));
	} else if (stream && happening->time < stream->greeted) {
		return; /* it was the former program's */
	} else if (happening->kind == HAPPENED_EXEC) {
		apply_exec(task_events, happening);
	} else if (happening->kind == HAPPENED_EXIT && stream) {
		/* Perf also reports an exit in an exec that gains privileges. */
		stream->runs_unseen = !streams->has_statuses && stream->lacks_runtime &&
				      streams_is_running((pid_t)happening->task);
		stream->exited |= !stream->runs_unseen;
		stream->exit_time = happening->time;
		stream->status = happening->number;
	}
}

/* The buffers of perf are read one by one, so only what came before all that is complete. */
void task_events_run(struct task_events *task_events)
{
	const struct streams *streams = task_events->channel->streams;
	uint64_t until = streams->has_statuses ? UINT64_MAX : streams->cutoff;
	size_t count = vec_rank(&task_events->queue, until);

	for (size_t i = 0; i < count; i++)
		apply(task_events, &task_events->queue.items[i]);
	task_events->queue.count -= count;
	if (count)
		memmove(task_events->queue.items, task_events->queue.items + count,
			task_events->queue.count * sizeof(*task_events->queue.items));
}

void task_events_free(struct task_events *task_events)
{
	vec_free(&task_events->queue);
	table_clear(&task_events->visible_ids, NULL);
	table_clear(&task_events->unconfirmed, free);
}

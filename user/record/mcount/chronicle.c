#include "user/record/mcount/chronicle.h"

#include <stdio.h>

static void enqueue(struct chronicle *chronicle, struct happening happening)
{
	size_t rank = vec_rank(&chronicle->queue, happening.time);
	struct happening *place;

	vec_push(&chronicle->queue, happening);
	place = &chronicle->queue.items[rank];
	memmove(place + 1, place, (chronicle->queue.count - rank - 1) * sizeof(*place));
	*place = happening;
}

static struct tasks *tasks_of(const struct chronicle *chronicle)
{
	return chronicle->dialogues->streams->decoder.tasks;
}

bool chronicle_take_notice(struct chronicle *chronicle, const struct task_notice *notice)
{
	const struct event *event = &notice->event;
	struct happening happening = { event->time,    HAPPENED_EXEC,  notice->task,
				       notice->parent, ENDING_UNKNOWN, notice->is_thread };
	bool is_own = notice->kind == NOTICE_BIRTH || notice->kind == NOTICE_EXIT;

	if (is_own)
		happening.kind = notice->kind == NOTICE_BIRTH ? HAPPENED_BIRTH : HAPPENED_EXIT;
	else if (event->kind == EVENT_TASK_NAME && event->hidden)
		snprintf(happening.name, sizeof(happening.name), "%s",
			 tasks_of(chronicle)->binaries->catalog->texts.items[event->value]);
	else
		return false;
	if (!chronicle->dialogues->streams->has_statuses)
		enqueue(chronicle, happening);
	return is_own;
}

static uint32_t visible_id_of(const struct chronicle *chronicle, uint32_t id)
{
	return (uintptr_t)table_get(&chronicle->visible_ids, id);
}

static void learn_id(struct chronicle *chronicle, uint32_t id, uintptr_t visible_id)
{
	if (visible_id)
		table_put(&chronicle->visible_ids, id, (void *)visible_id);
}

void chronicle_take_record(struct chronicle *chronicle, const struct record *record)
{
	const struct position_record *position = (const void *)record;
	const struct task_record *change = (const void *)record;
	struct happening happening = { record->time,
				       .task = visible_id_of(chronicle, record->task) };

	if (record->kind == RECORD_FORK) {
		learn_id(chronicle, change->other, change->visible_id);
		happening = (struct happening){ record->time, HAPPENED_BIRTH, change->visible_id,
						happening.task,
						.is_thread = change->other != change->process };
	} else if (record->kind == RECORD_EXEC) {
		table_remove(&chronicle->visible_ids, change->other);
		learn_id(chronicle, record->task, change->visible_id);
		happening = (struct happening){ record->time, HAPPENED_EXEC, change->visible_id };
		memcpy(happening.name, change->comm, sizeof(happening.name));
	} else if (record->kind == RECORD_EXIT) {
		table_remove(&chronicle->visible_ids, record->task);
		happening.kind = HAPPENED_EXIT;
		happening.number = change->status;
	} else if (record->kind == RECORD_SIGNAL) {
		happening.kind = HAPPENED_SIGNAL;
		happening.number = (int)position->signal;
		happening.is_handled = position->handler;
	} else {
		return;
	}
	enqueue(chronicle, happening);
}

static void tell(struct stream *stream, uint64_t time, const uint8_t *values)
{
	if (values)
		stream_notify(stream, &(struct task_notice){ { time, .values = values,
							       .topic = TOPIC_LIFECYCLE,
							       .kind = EVENT_ASIDE } });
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

static bool will_greet(const struct chronicle *chronicle, uint32_t process)
{
	vec_each(expected, &chronicle->dialogues->execs)
		if (expected->process == process)
			return true;
	return !chronicle->dialogues->streams->is_greeted;
}

/* The greeting, if one comes, shows the program's path and arguments. */
static void apply_exec(struct chronicle *chronicle, const struct happening *exec)
{
	if (will_greet(chronicle, exec->task))
		table_put(&chronicle->unconfirmed, exec->task, duplicate(exec, sizeof(*exec)));
	else
		streams_note_exec(chronicle->dialogues->streams, exec->task, exec->time,
				  exec->name);
}

/* What a process does before the runtime has greeted, it does after an exec that never will. */
static void settle_exec(struct chronicle *chronicle, uint32_t process)
{
	struct streams *streams = chronicle->dialogues->streams;
	struct happening *exec = table_get(&chronicle->unconfirmed, process);
	const struct stream *stream = table_get(&streams->by_task, process);

	if (exec && (!stream || stream->greeted < exec->time))
		streams_note_exec(streams, process, exec->time, exec->name);
	table_remove(&chronicle->unconfirmed, process);
	free(exec);
}

static void apply(struct chronicle *chronicle, const struct happening *happening)
{
	struct streams *streams = chronicle->dialogues->streams;
	struct stream *stream;

	if (happening->kind != HAPPENED_SIGNAL)
		settle_exec(chronicle, happening->kind == HAPPENED_BIRTH ? happening->parent :
									   happening->task);
	stream = table_get(&streams->by_task, happening->task);
	if (happening->kind == HAPPENED_BIRTH) {
		apply_birth(streams, happening);
	} else if (happening->kind == HAPPENED_SIGNAL && stream) {
		tell(stream, happening->time,
		     lifecycle_describe_signal(&tasks_of(chronicle)->lifecycle, stream->task,
					       happening->number, happening->is_handled));
	} else if (stream && happening->time < stream->greeted) {
		return; /* it was the former program's */
	} else if (happening->kind == HAPPENED_EXEC) {
		apply_exec(chronicle, happening);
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
void chronicle_run(struct chronicle *chronicle)
{
	const struct streams *streams = chronicle->dialogues->streams;
	uint64_t until = streams->has_statuses ? UINT64_MAX : streams->cutoff;
	size_t count = vec_rank(&chronicle->queue, until);

	for (size_t i = 0; i < count; i++)
		apply(chronicle, &chronicle->queue.items[i]);
	chronicle->queue.count -= count;
	if (count)
		memmove(chronicle->queue.items, chronicle->queue.items + count,
			chronicle->queue.count * sizeof(*chronicle->queue.items));
}

void chronicle_free(struct chronicle *chronicle)
{
	vec_free(&chronicle->queue);
	table_clear(&chronicle->visible_ids, NULL);
	table_clear(&chronicle->unconfirmed, free);
}

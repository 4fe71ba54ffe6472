#include "user/record/engines/mcount/streams.h"

#include <errno.h>

#include "user/base/clock.h"
#include "user/base/text.h"
#include "user/record/engines/mcount/stream.h"
#include "user/record/host/proc.h"
#include "user/record/tasks/lifecycle.h"

/* Ids that no task has. */
#define STAND_IN (1U << 31)

/* A child that has shown no sign of life after this many later forks inherits no frames. */
#define REMEMBERED_FORKS 4096

/* Nor does one whose parent has so many frames kept for other children already. */
#define REMEMBERED_FRAMES (1 << 22)

/* Of a task with no records, only the latest events are kept. */
#define STRANGER_EVENTS 64

/* The BPF ring is much smaller than the pool, and no task waits for room in it. */
#define RECORDS_BETWEEN_READS 65536

#define LONGEST_EXEC (5 * SECOND)

static struct tasks *tasks_of(struct streams *streams)
{
	return streams->decoder.tasks;
}

static uint32_t new_stand_in(struct streams *streams)
{
	return STAND_IN | ++streams->stand_ins;
}

static size_t count_frames(const struct task *task)
{
	size_t count = task->track.home.frames.count + task->python.count;

	vec_each(fiber, &task->process->space.fibers)
		count += 1 + fiber->stack->frames.count;
	return count;
}

static void forget_fork(struct streams *streams, uint64_t number)
{
	struct task *ghost = table_remove(&streams->forks, number);
	if (!ghost)
		return;
	streams->kept_frames -= count_frames(ghost);
	tasks_remove(tasks_of(streams), ghost);
}

static void on_fork(struct decoder *decoder, struct task *task, uint64_t number, bool same_stack)
{
	struct streams *streams = (struct streams *)decoder;
	uint32_t id = new_stand_in(streams);
	struct task *ghost;

	forget_fork(streams, number - REMEMBERED_FORKS);
	forget_fork(streams, number);
	if (streams->forks.count > 2UL * REMEMBERED_FORKS) /* the numbers are not the runtime's */
		forget_fork(streams, table_next(&streams->forks, NULL)->key);
	ghost = tasks_add(tasks_of(streams), id, id, task->visible_id);
	process_copy(ghost->process, task->process);
	if (same_stack && streams->kept_frames < REMEMBERED_FRAMES)
		lifecycle_inherit_frames(ghost, task);
	streams->kept_frames += count_frames(ghost);
	table_put(&streams->forks, number, ghost);
}

static void put_later(void *streams, const struct side_event *side)
{
	streams_push_known(streams, side);
}

void streams_init(struct streams *streams, struct tasks *tasks)
{
	streams->decoder.tasks = tasks;
	streams->decoder.on_fork = on_fork;
	tasks->put_later = put_later;
	tasks->context = streams;
}

struct task *streams_task(struct streams *streams, uint32_t id)
{
	struct stream *stream = table_get(&streams->by_task, id);

	return stream ? stream->task : NULL;
}

void streams_push_known(struct streams *streams, const struct side_event *side)
{
	struct stream *stream = table_get(&streams->by_task, side->task);

	if (stream)
		stream_push(stream, side);
}

void streams_push(struct streams *streams, const struct side_event *side)
{
	side_queue *queue;

	if (table_get(&streams->by_task, side->task)) {
		streams_push_known(streams, side);
		return;
	}
	queue = table_obtain(&streams->strangers, side->task, sizeof(*queue));
	if (queue->count >= 2 * STRANGER_EVENTS) {
		memmove(queue->items + 1, queue->items + STRANGER_EVENTS + 1,
			(STRANGER_EVENTS - 1) * sizeof(*side));
		queue->count = STRANGER_EVENTS;
	}
	vec_push(queue, *side);
}

/* Takes over the events that came before the task's first record. */
static void adopt_events(struct streams *streams, uint32_t id, uint64_t since, char **name)
{
	const struct catalog *catalog = tasks_of(streams)->binaries->catalog;
	side_queue *queue = table_remove(&streams->strangers, id);

	if (!queue)
		return;
	vec_each(side, queue) {
		if (side->event.time >= since) {
			streams_push(streams, side);
		} else if (side->event.kind == EVENT_TASK_NAME) {
			free(*name);
			*name = text_copy(catalog->texts.items[side->event.value]);
		}
	}
	vec_delete(queue);
}

/* A task that has gone is taken to have had its parent's name. */
static const char *inherited_name(struct streams *streams, uint32_t parent)
{
	const struct catalog *catalog = tasks_of(streams)->binaries->catalog;

	for (size_t i = catalog->tasks.count; i--;)
		if (catalog->tasks.items[i].id == parent)
			return catalog->texts.items[catalog->tasks.items[i].name];
	return "";
}

static struct stream *add_stream(struct streams *streams, uint32_t id, uint32_t process,
				 uint32_t parent, uint64_t time)
{
	struct stream *stream = allocate(struct stream);
	char *name = proc_name((pid_t)id);

	if (!table_get(&streams->keepers, process))
		table_put(&streams->keepers, process,
			  tasks_add(tasks_of(streams), new_stand_in(streams), process,
				    (pid_t)process));
	stream->task = tasks_add(tasks_of(streams), id, process, (pid_t)id);
	stream->start = time;
	stream->status = ENDING_UNKNOWN;
	if (id == process && !streams->has_statuses)
		exit_statuses_watch(&streams->statuses, (pid_t)process);
	table_put(&streams->by_task, id, stream);
	adopt_events(streams, id, time, &name);
	task_set_name(stream->task, name ?: inherited_name(streams, parent));
	tasks_begin_events(tasks_of(streams), stream->task, time, (pid_t)parent);
	free(name);
	return stream;
}

/* Returns false if `may_wait` and the stream's process has a status that is yet to be learnt. */
static bool learn_status(struct streams *streams, struct stream *stream, bool may_wait)
{
	return stream->status != ENDING_UNKNOWN || !stream->exited ||
	       !lifecycle_is_last(stream->task) ||
	       exit_statuses_take(&streams->statuses, stream->task->process->visible_id, may_wait,
				  &stream->status);
}

/* Why the rest of a task's life is missing, or NULL. */
static const char *reason_for_silence(struct streams *streams, const struct stream *stream)
{
	if (hooked_task(stream->task)->exec == EXEC_UNFOLLOWED)
		return "it ran a program that the runtime cannot be loaded into";
	if (hooked_task(stream->task)->exec == EXEC_UNANSWERED)
		return "it ran a program while uktrace was not answering";
	if (stream->lacks_runtime && !hooked_task(stream->task)->exec)
		return "it ran a program that the runtime did not enter";
	if (!stream->has_written && pool_has_refused(&streams->decoder.pool, stream->task->id))
		return "the shared memory had no room for this task";
	return NULL;
}

static void end_stream(struct streams *streams, struct stream *stream, uint64_t cutoff)
{
	struct task *task = stream->task;

	stream_exhaust(&streams->decoder, stream, cutoff);
	if (hooked_task(stream->task)->exec)
		lifecycle_exec(task, task->track.time);
	if (reason_for_silence(streams, stream))
		tasks_mark_gap(tasks_of(streams), task, reason_for_silence(streams, stream));
	table_remove(&streams->by_task, task->id);
	lifecycle_exit(tasks_of(streams), task, stream->exit_time, 0,
		       stream->exited ? stream->status : ENDING_UNTRACED);
	side_queue_free(&stream->queue);
	free(stream);
}

static uint64_t first_time_in(struct streams *streams, uint32_t block)
{
	const struct hook_record *record = pool_body(&streams->decoder.pool, block);
	const struct cycles *cycles = &streams->decoder.cycles;
	uint64_t time = hook_record_what(record) ? cycles_to_time(cycles, record->data) : 0;

	return time < cycles->first_time || time > clock_now() + SECOND ? streams->cutoff : time;
}

/*
 * Unlike streams_drain(), this also holds back the tasks that have exited, and leaves out those
 * whose first block may be the next to be added.
 */
static size_t drain_before(struct streams *streams, uint64_t time)
{
	size_t taken = 0;

	table_each(slot, &streams->by_task) {
		struct stream *stream = slot->value;
		bool exited = stream->exited;

		if (!stream->block)
			continue;
		stream->exited = false;
		taken += stream_drain(&streams->decoder, stream, time);
		stream->exited = exited;
	}
	return taken;
}

/* The parent's record of the fork was written before the child ran, but may not have been read. */
static struct task *find_fork(struct streams *streams, const struct block *block, uint64_t time)
{
	if (block->fork && !table_get(&streams->forks, block->fork))
		streams->hand_out_events(streams->context, time);
	for (int turns = 0; block->fork && turns <= MOST_TURNS; turns++)
		if (table_get(&streams->forks, block->fork) || !drain_before(streams, time + 1))
			break;
	return table_get(&streams->forks, block->fork);
}

/* For a process's first records. `stream` is NULL unless its birth has been heard of. */
static struct stream *add_child(struct streams *streams, struct stream *stream,
				const struct block *block, uint64_t time)
{
	/* No further than to the birth, since the child's events need its mappings. */
	struct task *ghost = find_fork(streams, block, stream ? stream->start : time) ?:
				     find_fork(streams, block, time);
	struct task *parent = ghost ?: table_get(&streams->keepers, block->parent);

	if (!ghost && table_get(&streams->unheard, block->parent))
		parent = NULL;
	table_remove(&streams->unheard, block->process);
	stream = stream ?:
			  add_stream(streams, block->task, block->process,
				     parent ? (uint32_t)parent->visible_id : block->parent, time);
	if (parent)
		process_inherit(stream->task->process, parent->process, time);
	else
		stream->task->process->is_unknown = true;
	sources_see_code(&tasks_of(streams)->sources, stream->task->process);
	if (ghost)
		lifecycle_inherit_frames(stream->task, ghost);
	forget_fork(streams, block->fork);
	return stream;
}

static void release_keeper(struct streams *streams, uint32_t process)
{
	struct task *keeper = table_remove(&streams->keepers, process);
	table_remove(&streams->unheard, process);
	if (keeper)
		tasks_remove(tasks_of(streams), keeper);
}

void streams_add(struct streams *streams, uint32_t number)
{
	const struct block block = pool_read_header(&streams->decoder.pool, number);
	uint64_t time = first_time_in(streams, number);
	struct stream *stream = table_get(&streams->by_task, block.task);

	if (!pool_is_unseen(&streams->decoder.pool, number) || !pool_is_id(block.task) ||
	    !pool_is_id(block.process))
		return;
	streams->decoder.pool.roles[number] = HELD_RECORDS;
	/* Unless it has just been greeted, the id has been given out again. */
	if (stream && stream->block) {
		stream->exited = true;
		end_stream(streams, stream, time);
		stream = NULL;
	}
	if (!stream && block.task == block.process)
		release_keeper(streams, block.process);
	if (!stream && table_get(&streams->keepers, block.process))
		stream = add_stream(streams, block.task, block.process, block.process, time);
	if (!stream || table_get(&streams->unheard, block.process))
		stream = add_child(streams, stream, &block, time);
	if (!streams->has_task_events)
		lifecycle_find(tasks_of(streams), stream->task, block.parent);
	stream_begin(&streams->decoder, stream, number);
}

struct task *streams_bear(struct streams *streams, uint32_t id, uint32_t process, uint32_t parent,
			  uint64_t time)
{
	struct stream *stream = table_get(&streams->by_task, id);

	if (stream && !stream->exit_time)
		return stream->task;
	if (stream) /* the id has been given out again */
		end_stream(streams, stream, time);
	if (id == process) {
		release_keeper(streams, process);
		table_put(&streams->unheard, process, streams);
	}
	return add_stream(streams, id, process, parent, time)->task;
}

static int compare_exits(const void *a, const void *b)
{
	return compare_numbers((*(struct stream *const *)a)->exit_time,
			       (*(struct stream *const *)b)->exit_time);
}

static void end_where(struct streams *streams, uint64_t cutoff,
		      bool (*ends)(struct stream *stream, uint32_t id), uint32_t id)
{
	VEC(struct stream *) ending = { 0 };

	table_each(slot, &streams->by_task)
		if (ends(slot->value, id))
			vec_push(&ending, slot->value);
	vec_sort(&ending, compare_exits);
	vec_each(stream, &ending)
		if (learn_status(streams, *stream, !id))
			end_stream(streams, *stream, cutoff);
	vec_free(&ending);
}

static bool is_other_thread(struct stream *stream, uint32_t process)
{
	bool other = stream->task->process->id == process &&
		     (stream->task->id != process || stream->exited);

	stream->exited |= other;
	stream->status = other ? ENDING_BY_EXEC : stream->status;
	return other;
}

static struct stream *take_over(struct streams *streams, uint32_t process, uint64_t time)
{
	struct stream *stream;

	streams->hand_out_events(streams->context, time);
	end_where(streams, time, is_other_thread, process);
	stream = table_get(&streams->by_task, process) ?:
			 add_stream(streams, process, process, 0, time);
	stream_exhaust(&streams->decoder, stream, time);
	lifecycle_exec(stream->task, time);
	return stream;
}

void streams_note_exec(struct streams *streams, uint32_t process, uint64_t time, const char *name)
{
	struct stream *stream = take_over(streams, process, time);

	stream->lacks_runtime = true;
	task_set_name(stream->task, name);
	lifecycle_see_program(tasks_of(streams), stream->task, false);
}

struct task *streams_greet(struct streams *streams, uint32_t process)
{
	uint64_t now = clock_now();
	struct stream *stream = take_over(streams, process, now);

	stream->greeted = now;
	streams->is_greeted = true;
	table_remove(&streams->unheard, process);
	task_set_name(stream->task, "");
	lifecycle_see_program(tasks_of(streams), stream->task, true);
	process_exec(stream->task->process);
	stream->may_have_lost_patches = hooked_task(stream->task)->has_lost_patches = false;
	hooked_task(stream->task)->python.found.count = 0;
	hooked_task(stream->task)->exec = EXEC_NONE;
	stream->lacks_runtime = false;
	return stream->task;
}

/* A thread that execs loses its id too, so the kernel's word is awaited unless that seems lost. */
static void check_stream(const struct streams *streams, struct stream *stream)
{
	const struct task *task = stream->task;

	if (!proc_is_gone(task->id)) {
		if (stream->runs_unseen)
			stream->exit_time = streams->cutoff;
		return;
	}
	stream->gone_since = stream->gone_since ?: streams->cutoff;
	stream->exited |= !streams->has_task_events || proc_is_gone(task->process->id) ||
			  streams->cutoff - stream->gone_since > LONGEST_EXEC;
}

/* What was found gone the last time has had its announcements taken since, and can be forgotten. */
void streams_check(struct streams *streams)
{
	vec_each(id, &streams->gone_processes)
		if (proc_is_gone(*id))
			release_keeper(streams, *id);
	vec_each(id, &streams->gone_strangers)
		vec_delete(table_remove(&streams->strangers, *id));
	vec_free(&streams->gone_processes);
	vec_free(&streams->gone_strangers);
	streams->gone_processes = proc_list_gone(&streams->keepers);
	streams->gone_strangers = proc_list_gone(&streams->strangers);
	streams->live_writers = 0;
	table_each(slot, &streams->by_task) {
		struct stream *stream = slot->value;

		check_stream(streams, stream);
		streams->live_writers += stream->block && !stream->gone_since;
	}
}

static bool has_exited(struct stream *stream, uint32_t all)
{
	return all || stream->exited;
}

size_t streams_drain(struct streams *streams, uint64_t cutoff)
{
	size_t taken = 0, last_read = 0;

	table_each(slot, &streams->by_task) {
		taken += stream_drain(&streams->decoder, slot->value, cutoff);
		if (taken - last_read < RECORDS_BETWEEN_READS)
			continue;
		streams->read_events(streams->context);
		last_read = taken;
	}
	return taken;
}

void streams_end_exited(struct streams *streams)
{
	end_where(streams, UINT64_MAX, has_exited, false);
}

void streams_free(struct streams *streams, bool all_exited)
{
	table_each(slot, &streams->by_task) {
		struct stream *stream = slot->value;

		stream->exited |=
			all_exited && (!streams->has_task_events || proc_is_gone(slot->key));
	}
	end_where(streams, UINT64_MAX, has_exited, true);
	table_clear(&streams->by_task, NULL);
	table_clear(&streams->forks, NULL);
	table_clear(&streams->unheard, NULL);
	exit_statuses_free(&streams->statuses);
	table_clear(&streams->keepers, NULL);
	table_clear(&streams->strangers, vec_delete);
	vec_free(&streams->gone_processes);
	vec_free(&streams->gone_strangers);
	vec_free(&streams->decoder.callees);
}

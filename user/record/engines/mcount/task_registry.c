#include "user/record/engines/mcount/task_registry.h"

#include <errno.h>

#include "user/base/clock.h"
#include "user/base/text.h"
#include "user/base/workers.h"
#include "user/record/engines/mcount/stream.h"
#include "user/record/host/proc.h"
#include "user/record/tasks/lifecycle.h"

/* Of a task with no records, only the latest events are kept. */
#define MOST_EARLY_EVENTS 64

#define LONGEST_EXEC (5 * SECOND)

static struct tasks *tasks_of(struct task_registry *registry)
{
	return registry->decoder.tasks;
}

static void on_fork(struct decoder *decoder, struct task *task, uint64_t number, bool same_stack)
{
	placeholders_save_fork(&((struct task_registry *)decoder)->placeholders, task, number,
			       same_stack);
}

static void put_later(void *registry, const struct side_event *side)
{
	registry_push_known(registry, side);
}

void registry_init(struct task_registry *registry, struct tasks *tasks)
{
	registry->decoder.tasks = registry->placeholders.tasks = tasks;
	registry->decoder.on_fork = on_fork;
	tasks->put_later = put_later;
	tasks->context = registry;
}

void registry_push_known(struct task_registry *registry, const struct side_event *side)
{
	struct stream *stream = table_get(&registry->by_task, side->task);

	if (stream)
		stream_push(stream, side);
}

void registry_push(struct task_registry *registry, const struct side_event *side)
{
	side_queue *queue;

	if (table_get(&registry->by_task, side->task)) {
		registry_push_known(registry, side);
		return;
	}
	queue = table_obtain(&registry->early_events, side->task, sizeof(*queue));
	if (queue->count >= 2 * MOST_EARLY_EVENTS) {
		memmove(queue->items + 1, queue->items + MOST_EARLY_EVENTS + 1,
			(MOST_EARLY_EVENTS - 1) * sizeof(*side));
		queue->count = MOST_EARLY_EVENTS;
	}
	vec_push(queue, *side);
}

/* Takes over the events that came before the task's first record. */
static void take_early_events(struct task_registry *registry, uint32_t id, uint64_t since,
			      char **name)
{
	const struct catalog *catalog = tasks_of(registry)->binaries->catalog;
	side_queue *queue = table_remove(&registry->early_events, id);

	if (!queue)
		return;
	vec_each(side, queue) {
		if (side->event.time >= since) {
			registry_push(registry, side);
		} else if (side->event.kind == EVENT_TASK_NAME) {
			free(*name);
			*name = text_copy(catalog->texts.items[side->event.value]);
		}
	}
	vec_delete(queue);
}

/* A task that has gone is taken to have had its parent's name. */
static const char *inherited_name(struct task_registry *registry, uint32_t parent)
{
	const struct catalog *catalog = tasks_of(registry)->binaries->catalog;

	for (size_t i = catalog->tasks.count; i--;)
		if (catalog->tasks.items[i].id == parent)
			return catalog->texts.items[catalog->tasks.items[i].name];
	return "";
}

/* Its events have yet to be begun. */
static struct stream *make_stream(struct task_registry *registry, uint32_t id, uint32_t process,
				  uint32_t parent, uint64_t time)
{
	struct stream *stream = allocate(struct stream);
	char *name = proc_name((pid_t)id);

	placeholders_keep_process(&registry->placeholders, process);
	stream->task = tasks_add(tasks_of(registry), id, process, (pid_t)id);
	stream->start = time;
	stream->status = ENDING_UNKNOWN;
	if (id == process && !registry->has_statuses)
		exit_statuses_watch(&registry->statuses, (pid_t)process);
	table_put(&registry->by_task, id, stream);
	take_early_events(registry, id, time, &name);
	task_set_name(stream->task, name ?: inherited_name(registry, parent));
	free(name);
	return stream;
}

static struct stream *add_stream(struct task_registry *registry, uint32_t id, uint32_t process,
				 uint32_t parent, uint64_t time)
{
	struct stream *stream = make_stream(registry, id, process, parent, time);

	tasks_begin_events(tasks_of(registry), stream->task, time, (pid_t)parent);
	return stream;
}

struct task *registry_attach_task(struct task_registry *registry, uint32_t id, uint32_t process,
				  uint64_t time)
{
	struct stream *stream = table_get(&registry->by_task, id);

	if (stream) {
		registry->read_events(registry->context);
		registry->dispatch_events(registry->context, time);
		stream_exhaust(&registry->decoder, stream, time);
	} else {
		stream = make_stream(registry, id, process, 0, time);
		lifecycle_attach(tasks_of(registry), stream->task, time);
	}
	table_remove(&registry->without_records, process);
	hooked_task(stream->task)->exec = EXEC_NONE;
	stream->lacks_runtime = false;
	stream->is_attached = true;
	return stream->task;
}

/* Returns false if `may_wait` and the stream's process has a status that is yet to be learnt. */
static bool learn_status(struct task_registry *registry, struct stream *stream, bool may_wait)
{
	return stream->status != ENDING_UNKNOWN || !stream->exited ||
	       !lifecycle_is_last(stream->task) ||
	       exit_statuses_take(&registry->statuses, stream->task->process->visible_id, may_wait,
				  &stream->status);
}

/* Why the rest of a task's life is missing, or NULL. */
static const char *reason_for_gap(struct task_registry *registry, const struct stream *stream)
{
	if (registry->attaches && (hooked_task(stream->task)->exec || stream->lacks_runtime))
		return RAN_ON_UNPATCHED;
	if (hooked_task(stream->task)->exec == EXEC_UNFOLLOWED)
		return "it ran a program that the runtime cannot be loaded into";
	if (hooked_task(stream->task)->exec == EXEC_UNANSWERED)
		return "it ran a program while uktrace was not answering";
	if (stream->lacks_runtime && !hooked_task(stream->task)->exec)
		return "it ran a program that the runtime did not enter";
	if (!stream->has_written && pool_has_refused(&registry->decoder.pool, stream->task->id))
		return "the shared memory had no room for this task";
	return NULL;
}

static void end_stream(struct task_registry *registry, struct stream *stream, uint64_t cutoff)
{
	struct task *task = stream->task;

	stream_exhaust(&registry->decoder, stream, cutoff);
	if (hooked_task(stream->task)->exec)
		lifecycle_exec(task, task->track.time);
	if (reason_for_gap(registry, stream))
		tasks_mark_gap(tasks_of(registry), task, reason_for_gap(registry, stream));
	table_remove(&registry->by_task, task->id);
	lifecycle_exit(tasks_of(registry), task, stream->exit_time, 0,
		       stream->exited ? stream->status : ENDING_UNTRACED);
	side_queue_free(&stream->queue);
	free(stream);
}

static uint64_t first_time_in(struct task_registry *registry, uint32_t block)
{
	const struct hook_record *record = pool_body(&registry->decoder.pool, block);
	const struct cycles *cycles = &registry->decoder.cycles;
	uint64_t time = hook_record_what(record) ? cycles_to_time(cycles, record->data) : 0;

	return time < cycles->first_time || time > clock_now() + SECOND ? registry->cutoff : time;
}

/*
 * Unlike draining_run(), this also holds back the tasks that have exited, and leaves out those
 * whose first block may be the next to be added.
 */
static size_t drain_before(struct task_registry *registry, uint64_t time)
{
	size_t taken = 0;

	table_each(slot, &registry->by_task) {
		struct stream *stream = slot->value;
		bool exited = stream->exited;

		if (!stream->block)
			continue;
		stream->exited = false;
		taken += stream_drain(&registry->decoder, stream, time);
		stream->exited = exited;
	}
	return taken;
}

/* The parent's record of the fork was written before the child ran, but may not have been read. */
static struct task *find_fork(struct task_registry *registry, const struct block *block,
			      uint64_t time)
{
	const struct table *forks = &registry->placeholders.forks;

	if (block->fork && !table_get(forks, block->fork))
		registry->dispatch_events(registry->context, time);
	for (int turns = 0; block->fork && turns <= MOST_TURNS; turns++)
		if (table_get(forks, block->fork) || !drain_before(registry, time + 1))
			break;
	return table_get(forks, block->fork);
}

/* For a process's first records. `stream` is NULL unless its fork has been reported. */
static struct stream *add_child(struct task_registry *registry, struct stream *stream,
				const struct block *block, uint64_t time)
{
	/* First read only up to the fork, since the child's events need its mappings. */
	struct task *saved = find_fork(registry, block, stream ? stream->start : time) ?:
				     find_fork(registry, block, time);
	struct task *parent = saved ?: table_get(&registry->placeholders.processes, block->parent);

	if (!saved && table_get(&registry->without_records, block->parent))
		parent = NULL;
	table_remove(&registry->without_records, block->process);
	stream = stream ?:
			  add_stream(registry, block->task, block->process,
				     parent ? (uint32_t)parent->visible_id : block->parent, time);
	if (parent)
		process_inherit(stream->task->process, parent->process, time);
	else
		stream->task->process->is_unknown = true;
	sources_see_code(&tasks_of(registry)->sources, stream->task->process);
	if (saved)
		lifecycle_inherit_frames(stream->task, saved);
	placeholders_forget_fork(&registry->placeholders, block->fork);
	return stream;
}

static void release_process(struct task_registry *registry, uint32_t process)
{
	table_remove(&registry->without_records, process);
	placeholders_release_process(&registry->placeholders, process);
}

void registry_add_block(struct task_registry *registry, uint32_t number)
{
	const struct block block = pool_read_header(&registry->decoder.pool, number);
	uint64_t time = first_time_in(registry, number);
	struct stream *stream = table_get(&registry->by_task, block.task);

	if (!pool_is_unseen(&registry->decoder.pool, number) || !pool_is_id(block.task) ||
	    !pool_is_id(block.process))
		return;
	registry->decoder.pool.roles[number] = BLOCK_IS_RECORDS;
	/* If it has a block already, which a hello would have cleared, the id is reused. */
	if (stream && stream->block) {
		stream->exited = true;
		end_stream(registry, stream, time);
		stream = NULL;
	}
	if (!stream && block.task == block.process)
		release_process(registry, block.process);
	if (!stream && table_get(&registry->placeholders.processes, block.process))
		stream = add_stream(registry, block.task, block.process, block.process, time);
	if (!stream || table_get(&registry->without_records, block.process))
		stream = add_child(registry, stream, &block, time);
	if (!registry->has_task_events)
		lifecycle_find(tasks_of(registry), stream->task, block.parent);
	stream_begin(&registry->decoder, stream, number);
}

struct task *registry_add_task(struct task_registry *registry, uint32_t id, uint32_t process,
			       uint32_t parent, uint64_t time)
{
	struct stream *stream = table_get(&registry->by_task, id);

	if (stream && !stream->exit_time)
		return stream->task;
	if (stream) /* the id has been given out again */
		end_stream(registry, stream, time);
	if (id == process) {
		release_process(registry, process);
		table_put(&registry->without_records, process, registry);
	}
	return add_stream(registry, id, process, parent, time)->task;
}

static int compare_exits(const void *a, const void *b)
{
	return compare_numbers((*(struct stream *const *)a)->exit_time,
			       (*(struct stream *const *)b)->exit_time);
}

static void end_matching(struct task_registry *registry, uint64_t cutoff,
			 bool (*ends)(struct stream *stream, uint32_t id), uint32_t id)
{
	VEC(struct stream *) ending = { 0 };

	table_each(slot, &registry->by_task)
		if (ends(slot->value, id))
			vec_push(&ending, slot->value);
	vec_sort(&ending, compare_exits);
	vec_each(stream, &ending)
		if (learn_status(registry, *stream, !id))
			end_stream(registry, *stream, cutoff);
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

static struct stream *begin_new_program(struct task_registry *registry, uint32_t process,
					uint64_t time)
{
	struct stream *stream;

	registry->dispatch_events(registry->context, time);
	end_matching(registry, time, is_other_thread, process);
	stream = table_get(&registry->by_task, process) ?:
			 add_stream(registry, process, process, 0, time);
	stream_exhaust(&registry->decoder, stream, time);
	lifecycle_exec(stream->task, time);
	return stream;
}

void registry_note_exec(struct task_registry *registry, uint32_t process, uint64_t time,
			const char *name)
{
	struct stream *stream = begin_new_program(registry, process, time);

	stream->lacks_runtime = true;
	stream->program_time = time;
	task_set_name(stream->task, name);
	lifecycle_see_program(tasks_of(registry), stream->task, false);
}

struct task *registry_note_hello(struct task_registry *registry, uint32_t process)
{
	uint64_t now = clock_now();
	struct stream *stream = begin_new_program(registry, process, now);

	stream->hello_time = now;
	registry->has_runtime_started = true;
	table_remove(&registry->without_records, process);
	task_set_name(stream->task, "");
	lifecycle_see_program(tasks_of(registry), stream->task, true);
	process_exec(stream->task->process);
	stream->may_have_lost_patches = hooked_task(stream->task)->has_lost_patches = false;
	hooked_task(stream->task)->python.found.count = 0;
	hooked_task(stream->task)->exec = EXEC_NONE;
	stream->lacks_runtime = false;
	return stream->task;
}

/* A thread that execs loses its id too, so wait for the kernel's record unless it seems lost. */
static void check_stream(const struct task_registry *registry, struct stream *stream)
{
	const struct task *task = stream->task;

	if (!proc_is_gone(task->id)) {
		if (stream->runs_unseen)
			stream->exit_time = registry->cutoff;
		return;
	}
	stream->gone_since = stream->gone_since ?: registry->cutoff;
	stream->exited |= !registry->has_task_events || proc_is_gone(task->process->id) ||
			  registry->cutoff - stream->gone_since > LONGEST_EXEC;
}

/* Forgets what was gone at the last call, since its announced blocks have been taken by now. */
void registry_check(struct task_registry *registry)
{
	vec_each(id, &registry->gone_processes)
		if (proc_is_gone(*id))
			release_process(registry, *id);
	vec_each(id, &registry->gone_early_tasks)
		vec_delete(table_remove(&registry->early_events, *id));
	vec_free(&registry->gone_processes);
	vec_free(&registry->gone_early_tasks);
	registry->gone_processes = proc_list_gone(&registry->placeholders.processes);
	registry->gone_early_tasks = proc_list_gone(&registry->early_events);
	registry->live_writers = 0;
	table_each(slot, &registry->by_task) {
		struct stream *stream = slot->value;

		check_stream(registry, stream);
		registry->live_writers += stream->block && !stream->gone_since;
	}
}

static bool has_exited(struct stream *stream, uint32_t all)
{
	return all || stream->exited;
}

void registry_end_exited(struct task_registry *registry)
{
	end_matching(registry, UINT64_MAX, has_exited, false);
}

void registry_free(struct task_registry *registry, bool all_exited, uint64_t end)
{
	table_each(slot, &registry->by_task) {
		struct stream *stream = slot->value;

		stream->exited |=
			all_exited && (!registry->has_task_events || proc_is_gone(slot->key));
	}
	end_matching(registry, end, has_exited, true);
	table_clear(&registry->by_task, NULL);
	table_clear(&registry->placeholders.forks, NULL);
	table_clear(&registry->without_records, NULL);
	exit_statuses_free(&registry->statuses);
	table_clear(&registry->placeholders.processes, NULL);
	table_clear(&registry->early_events, vec_delete);
	vec_free(&registry->gone_processes);
	vec_free(&registry->gone_early_tasks);
	vec_free(&registry->decoder.callees);
	workers_free(registry->workers);
}

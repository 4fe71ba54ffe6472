#include "user/record/engines/live_hooks/patcher.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/text.h"
#include "user/record/engines/live_hooks/adoption.h"
#include "user/record/engines/mcount/patch_sender.h"
#include "user/record/engines/mcount/stream.h"
#include "user/record/host/proc.h"
#include "user/record/injection/obstacles.h"
#include "user/record/tasks/lifecycle.h"

/* A process may fork while the others are being dealt with. */
#define MOST_SEARCHES 16

static struct tasks *tasks_of(const struct patcher *patcher)
{
	return &patcher->mcount->recorder->tasks;
}

static struct pool *pool_of(const struct patcher *patcher)
{
	return &patcher->mcount->registry.decoder.pool;
}

static int attach_fence(struct patcher *patcher)
{
	patcher->fence_time = clock_now();
	return patcher->fence ? fence_attach(patcher->fence) : 0;
}

static placed_area_vec list_areas(const struct process *process)
{
	placed_area_vec areas = { 0 };

	vec_each(mapping, &process->space.mappings) {
		const struct binary *binary = mapping->binary;

		if (mapping_is_patchable(process, mapping) &&
		    !(areas.count && vec_last(&areas)->patches == &binary->patches &&
		      vec_last(&areas)->bias == mapping->bias))
			vec_push(&areas, { &binary->patches, binary->module, mapping->bias,
					   binary->is_program });
	}
	return areas;
}

static void note_areas(struct process *process, const placed_area_vec *areas)
{
	process->space.areas.count = 0;
	vec_each(area, areas)
		vec_push(&process->space.areas,
			 { (struct binary *)((char *)area->patches -
					     offsetof(struct binary, patches)),
			   area->bias, area->entry->address, area->entry->size });
}

/* The patches of a library that has gone are no longer in what may be mapped there next. */
static bool has_other_libraries(const struct process *process)
{
	vec_each(mapping, &process->space.mappings)
		if (mapping_awaits_patches(process, mapping))
			return true;
	vec_each(area, &process->space.areas) {
		const struct mapping *mapping = space_mapping(
			&process->space, area->bias + area->binary->patches.code.items[0].start);

		if (!mapping || mapping->binary != area->binary)
			return true;
	}
	return false;
}

static int patch(struct patcher *patcher, struct process *process, struct injection *injection)
{
	struct invitation invitation = pool_invitation(pool_of(patcher));
	placed_area_vec areas = list_areas(process);
	int status = attach_fence(patcher) ?:
			     injection_patch(injection, &invitation, &areas, patcher->generation);

	patcher->longest_pause = MAX(patcher->longest_pause, injection->longest_pause);
	if (!status) {
		note_areas(process, &areas);
		live_process(process)->generation = patcher->generation;
		process_add_runtime(process, patcher->runtime, injection->image.address,
				    injection->image.ledger.end, image_bias(&injection->image));
	}
	vec_each(area, &areas)
		vec_free(&area->bytes);
	vec_free(&areas);
	return status;
}

static int scan(struct patcher *patcher, struct process *process, pid_t task)
{
	int status = process_scan(process, task, clock_now());

	decoder_learn_functions(&patcher->mcount->registry.decoder);
	return status;
}

/* A library that cannot be read is no reason to leave the program untraced. */
static int attach(struct patcher *patcher, struct process *process, struct injection *injection)
{
	pid_t id = process->visible_id;
	char *trouble;
	int status;

	process_exec(process);
	trouble = scan(patcher, process, id) ? text_copy(failure()) : NULL;
	if (trouble && !process_program(process))
		status = fail(ENOTSUP, "%s", trouble);
	else
		status = adoption_follow(patcher->mcount, id) ?: patch(patcher, process, injection);
	if (!status)
		adoption_take_threads(patcher->mcount, injection);
	if (!status && trouble)
		tasks_warn(tasks_of(patcher), "%s", trouble);
	free(trouble);
	return status;
}

int patcher_attach(struct patcher *patcher, pid_t id)
{
	struct placeholders *placeholders = &patcher->mcount->registry.placeholders;
	struct injection *injection = allocate(struct injection);
	bool was_known = table_get(&tasks_of(patcher)->processes, id);
	int status = obstacles_check(id) ?: attach_fence(patcher);

	injection->memory = -1;
	status = status ?: injection_clean_up(id, patcher->fence);
	status = status ?: injection_open(injection, id, patcher->fence);
	placeholders_keep_process(placeholders, id);
	status = status ?: attach(patcher, table_get(&tasks_of(patcher)->processes, id), injection);
	if (status) {
		char *reason = text_copy(failure());

		injection_withdraw(injection);
		if (!was_known)
			placeholders_release_process(placeholders, id);
		fail(-status, "%s", reason);
		free(reason);
	}
	injection_close(injection);
	free(injection);
	if (!status) /* it may have loaded a library since the scan */
		patcher_update(patcher, tasks_find(tasks_of(patcher), id));
	return status;
}

static void mark_failure(struct patcher *patcher, struct task *task, int status)
{
	live_process(task->process)->has_failed = status;
	if (status && status != -ESRCH &&
	    proc_is_running(proc_live_thread(task->process->visible_id))) {
		char *reason = text_format("its code could not be patched: %s", failure());

		tasks_mark_gap(tasks_of(patcher), task, reason);
		free(reason);
	}
}

void patcher_update(struct patcher *patcher, struct task *task)
{
	struct process *process = task->process;
	struct injection *injection;

	lifecycle_scan(tasks_of(patcher), task);
	decoder_learn_functions(&patcher->mcount->registry.decoder);
	if (live_process(process)->generation == patcher->generation &&
	    !has_other_libraries(process))
		return;
	injection = allocate(struct injection);
	mark_failure(patcher, task,
		     injection_open(injection, process->visible_id, patcher->fence) ?:
			     obstacles_check(process->visible_id)		    ?:
			     patch(patcher, process, injection));
	injection_close(injection);
	free(injection);
}

/* A child has the patches that its parent had, which may have been old ones, or none yet. */
static void review(struct patcher *patcher, struct stream *stream)
{
	struct task *task = stream->task;
	struct live_process *own = live_process(task->process);

	if (own->exec_time != stream->program_time)
		*own = (struct live_process){ own->process, .exec_time = stream->program_time };
	if (own->has_failed || stream->exited || own->generation == patcher->generation)
		return;
	own->generation = injection_read_generation(task->visible_id, pool_of(patcher)->id);
	if (!own->generation) {
		mark_failure(patcher, task, patcher_attach(patcher, task->visible_id));
	} else if (own->generation != patcher->generation && !task->process->is_unknown &&
		   stream->has_written) {
		patcher_update(patcher, task);
	}
}

void patcher_review(struct patcher *patcher)
{
	const struct table *streams = &patcher->mcount->registry.by_task;
	index_vec leaders = { 0 };

	table_each(slot, streams) {
		const struct task *task = ((struct stream *)slot->value)->task;

		if (task->id == task->process->id)
			vec_push(&leaders, task->id);
	}
	vec_each(leader, &leaders)
		if (table_get(streams, *leader))
			review(patcher, table_get(streams, *leader));
	vec_free(&leaders);
}

static void withdraw(struct patcher *patcher, pid_t process)
{
	struct injection *injection = allocate(struct injection);
	int status = injection_open(injection, process, patcher->fence) ?: attach_fence(patcher);

	status = status ?: injection_withdraw(injection);
	patcher->longest_pause = MAX(patcher->longest_pause, injection->longest_pause);
	if (status && proc_is_running(proc_live_thread(process)))
		tasks_warn(
			tasks_of(patcher),
			"process %d keeps its patches, which record nothing, until the next attach: %s",
			process, failure());
	injection_close(injection);
	free(injection);
}

/* Returns how many it found. The traced processes go first, since the search takes long. */
static size_t withdraw_from(struct patcher *patcher, index_vec processes, struct table *done)
{
	size_t found = 0;

	vec_each(id, &processes) {
		if (*id == (uint32_t)getpid() || table_get(done, *id) ||
		    !pool_is_mapped_by(pool_of(patcher), *id))
			continue;
		table_put(done, *id, done);
		withdraw(patcher, (pid_t)*id);
		found++;
	}
	vec_free(&processes);
	return found;
}

void patcher_withdraw_all(struct patcher *patcher)
{
	index_vec traced = { 0 };
	struct table done = { 0 };

	table_each(slot, &tasks_of(patcher)->processes)
		if (pool_is_id(slot->key))
			vec_push(&traced, slot->key);
	withdraw_from(patcher, traced, &done);
	for (int i = 0; i < MOST_SEARCHES && pool_is_in_use(pool_of(patcher)); i++)
		if (!withdraw_from(patcher, proc_processes(), &done))
			break;
	table_clear(&done, NULL);
}

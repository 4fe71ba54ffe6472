#include "user/record/engines/live_hooks/adoption.h"

#include <errno.h>
#include <sys/param.h>

#include "user/record/engines/mcount/stream.h"
#include "user/record/host/proc.h"
#include "user/record/tasks/lifecycle.h"

#define MOST_SEARCHES 16

/* A thread that is not followed yet may start another behind the search. */
static void follow_with_bpf(struct mcount *mcount, pid_t process)
{
	struct bpf_session *bpf = mcount->recorder->bpf;
	const struct table *known = &mcount->task_events.visible_ids;

	bpf_session_set_target(bpf, TARGET_PROCESS, 0);
	bpf_session_add_process(bpf, process);
	for (size_t i = 0, before = SIZE_MAX; i < MOST_SEARCHES && before != known->count; i++) {
		before = known->count;
		bpf_session_search_tasks(bpf);
		bpf_events_read(&mcount->bpf_events);
	}
	/* From here on forks are followed, and a listed id may come to be a stranger's. */
	bpf_session_state(bpf)->target_kind = TARGET_NONE;
}

int adoption_follow(struct mcount *mcount, pid_t process)
{
	struct tasks *tasks = &mcount->recorder->tasks;
	index_vec threads;
	int status = 0;

	if (table_get(&mcount->registry.by_task, process)) /* it has inherited all this */
		return 0;
	if (mcount->recorder->bpf)
		follow_with_bpf(mcount, process);
	threads = proc_threads(process);
	vec_each(thread, &threads) {
		perf_tasks_follow(&mcount->perf, (pid_t)*thread, false);
		if (sources_follow(&tasks->sources, (pid_t)*thread, false) &&
		    proc_is_running((pid_t)*thread))
			status = -EIO;
	}
	vec_free(&threads);
	mcount->registry.has_task_events = mcount->recorder->bpf || mcount->perf.rings.fds.count;
	return status;
}

static void open_earlier_frames(struct task *task, const struct halted_thread *thread,
				const struct stack_copy *stack, uint64_t time)
{
	size_t whole = stack->words.count * sizeof(uint64_t), size = MIN(whole, SNAPSHOT_BYTES);
	struct stack_snapshot *snapshot = allocate_zeroed(1, sizeof(*snapshot) + size);

	snapshot->registers = arch_registers_from_kernel(thread->registers.words);
	snapshot->is_cut = size < whole;
	if (size)
		memcpy(snapshot->bytes, stack->words.items, size);
	task_input(task, INPUT_SNAPSHOT, time, stack->address,
		   .value = catalog_add_text(task->track.space->catalog, CUT_SNAPSHOT_TEXT),
		   .data = snapshot, sizeof(*snapshot) + size);
	free(snapshot);
}

/* The snapshots say what the sleepers wait for. */
static void snapshot_sleepers(struct mcount *mcount, const struct table *sleepers)
{
	struct bpf_session *bpf = mcount->recorder->bpf;
	index_vec asked = { 0 };

	table_each(slot, &mcount->task_events.visible_ids)
		if (table_get(sleepers, (uintptr_t)slot->value))
			vec_push(&asked, slot->key);
	vec_each(id, &asked)
		bpf_session_request_snapshot(bpf, *id, true);
	if (asked.count)
		bpf_session_snapshot_sleepers(bpf);
	vec_each(id, &asked)
		bpf_session_request_snapshot(bpf, *id, false);
	vec_free(&asked);
}

void adoption_take_threads(struct mcount *mcount, const struct injection *injection)
{
	const struct world *world = &injection->world;
	struct tasks *tasks = &mcount->recorder->tasks;
	struct table sleepers = { 0 };

	/* The first thread goes first, since the process's lifecycle is told in that. */
	for (int round = 0; round < 2; round++) {
		for (size_t i = 0; i < world->threads.count; i++) {
			const struct halted_thread *thread = &world->threads.items[i];
			bool was_traced = table_get(&mcount->registry.by_task, thread->id);
			struct task *task;

			if (!thread->is_listed || (thread->id == world->process) != !round)
				continue;
			task = registry_attach_task(&mcount->registry, thread->id, world->process,
						    injection->time);
			if (was_traced && !round)
				tasks_mark_gap(tasks, task, RAN_ON_UNPATCHED);
			open_earlier_frames(task, thread, &injection->stacks.copies.items[i],
					    injection->time);
			if (thread->state == FENCED_ASLEEP && !was_traced)
				table_put(&sleepers, thread->id, task);
		}
	}
	sources_see_code(&tasks->sources, table_get(&tasks->processes, world->process));
	if (mcount->recorder->bpf &&
	    bpf_session_state(mcount->recorder->bpf)->wait_detail < WAITS_NONE)
		snapshot_sleepers(mcount, &sleepers);
	table_clear(&sleepers, NULL);
}

void adoption_end_waits(struct mcount *mcount, uint64_t time)
{
	table_each(slot, &mcount->registry.by_task) {
		struct stream *stream = slot->value;

		if (stream->is_away && !stream->exited)
			lifecycle_rename(stream->task, time, stream->task->name, true);
	}
}

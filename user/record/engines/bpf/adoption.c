#include "user/record/engines/bpf/adoption.h"

#include <errno.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/record/frames/earlier_frames.h"
#include "user/record/host/memory_map.h"
#include "user/record/sources/syscalls.h"

#define ROUND_PERIOD (10 * MILLISECOND)
#define ATTACHING_PERIOD MILLISECOND

/* A thread that is not traced yet may start another behind the search. */
#define MOST_SEARCHES 16

static struct tasks *tasks_of(const struct adoption *adoption)
{
	return adoption->activities->tasks;
}

static void search(struct adoption *adoption)
{
	for (int round = 0; round < MOST_SEARCHES; round++) {
		uint64_t before = adoption->found;

		bpf_session_search_tasks(tasks_of(adoption)->bpf);
		bpf_session_sync(tasks_of(adoption)->bpf);
		if (adoption->found == before)
			break;
	}
	adoption->must_search = false;
}

/* A cgroup's other processes are still worth tracing; the probes of --exe would spare none. */
static int refuse_altered(const struct adoption *adoption)
{
	table_each(slot, &tasks_of(adoption)->families) {
		const struct process *process = ((struct thread_group *)slot->value)->process;

		if (process->is_altered && adoption->target->kind != TARGET_CGROUP)
			return fail(
				EBUSY,
				"cannot attach to %s: probes would break code that the mcount engine or another tool has patched; restart process %d, or sample it with --engine=none --sample -p",
				adoption->target->description, process->visible_id);
	}
	return 0;
}

int adoption_begin(struct adoption *adoption)
{
	const struct target *target = adoption->target;
	struct tasks *tasks = tasks_of(adoption);
	bool is_file = target->kind == TARGET_EXECUTABLE;
	int status;

	target_mention_children(target);
	status = bpf_session_set_target(tasks->bpf, target->kind,
					is_file ? (uint64_t)target->program->module->fd :
						  target->id);
	if (status)
		return status;
	tasks->ubiquitous = is_file ? target->program : NULL;
	if (is_file)
		target->program->everywhere =
			duplicate(&(struct attachment){ target->program, tasks->binaries,
							tasks->bpf, EVERY_PROCESS },
				  sizeof(struct attachment));
	adoption->is_attaching = true;
	search(adoption);
	if (target->kind == TARGET_PROCESS && !adoption->found)
		return fail(ESRCH, "%s has ended", target->description);
	status = refuse_altered(adoption);
	if (status)
		adoption_end(adoption);
	return status;
}

void adoption_end(struct adoption *adoption)
{
	struct tasks *tasks = tasks_of(adoption);
	uint64_t now = clock_now();

	if (!adoption->target)
		return;
	if (tasks->ubiquitous) {
		attachment_free(tasks->ubiquitous->everywhere);
		free(tasks->ubiquitous->everywhere);
		tasks->ubiquitous->everywhere = NULL;
	}
	table_each(slot, &tasks->by_id) {
		struct task *task = slot->value;
		struct event name = { .kind = EVENT_TASK_NAME, .hidden = true };

		if (!task->scheduling.left)
			continue;
		name.value = catalog_add_text(tasks->binaries->catalog, task->name);
		task_advance(task, now);
		task_emit(task, name);
	}
}

static void tell_of_denial(struct adoption *adoption, const struct task *task)
{
	if (adoption->has_told_of_denial || !memory_map_is_denied(task->visible_id))
		return;
	adoption->has_told_of_denial = true;
	tasks_warn(tasks_of(adoption),
		   "cannot look into process %d, so calls of such processes may be missing; "
		   "that needs CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH, or sudo",
		   task->process->visible_id);
}

static void on_adopt(struct adoption *adoption, const struct task_record *record)
{
	struct tasks *tasks = tasks_of(adoption);
	bool is_new = !table_get(&tasks->families, record->process);
	struct task *task;

	if (tasks_find(tasks, record->head.task))
		return;
	adoption->found++;
	task = tasks_add(tasks, record->head.task, record->process, (pid_t)record->visible_id);
	task->process->visible_id = (pid_t)record->other;
	tasks_follow(tasks, task);
	task_advance(task, record->head.time);
	memcpy(task->name, record->comm, COMM_SIZE);
	if (tasks->started) {
		tasks_begin_events(tasks, task, task->time, 0, task->name);
		lifecycle_attach(&tasks->lifecycle, task);
	}
	if (is_new) {
		tell_of_denial(adoption, task);
		tasks_meet_program(tasks, task, record);
	}
	if (!record->by_exec)
		tasks_await_snapshot(tasks, task);
}

/* Its wait began earlier too. */
static void begin_wait(struct adoption *adoption, struct task *task,
		       const struct snapshot_record *snapshot)
{
	struct leaving_record record = { { { RECORD_LEAVING, task->id, task->time },
					   .number = snapshot->number },
					 .cpu = UNKNOWN_CPU,
					 .state = snapshot->state,
					 .argument = snapshot->argument };
	struct task_notice notice;

	if (record.state != LEFT_RUNNABLE && syscall_takes_futex(snapshot->number))
		memory_map_peek(task->visible_id, snapshot->argument, record.futex_words,
				sizeof(record.futex_words));
	if (activities_translate(adoption->activities, task, &record.activity,
				 offsetof(struct leaving_record, stack), &notice))
		notice_apply(&notice, task);
}

static void on_snapshot(struct adoption *adoption, const struct snapshot_record *snapshot)
{
	struct tasks *tasks = tasks_of(adoption);
	struct task *task = tasks_find(tasks, snapshot->head.task);

	if (!task || !task->awaits_snapshot)
		return;
	tasks_stop_awaiting(tasks, task);
	task_advance(task, snapshot->head.time);
	activities_forget(task);
	if (!earlier_open_frames(tasks, task, snapshot))
		tasks_await_snapshot(tasks, task);
	else if (snapshot->is_away && bpf_session_state(tasks->bpf)->wait_detail < WAITS_NONE)
		begin_wait(adoption, task, snapshot);
}

bool adoption_take(struct adoption *adoption, const struct record *record)
{
	const void *whole = record;

	if (record->kind == RECORD_ADOPT)
		on_adopt(adoption, whole);
	else if (record->kind == RECORD_SNAPSHOT)
		on_snapshot(adoption, whole);
	else if (record->kind == RECORD_MIGRATION)
		adoption->must_search = true;
	else
		return false;
	return true;
}

static void snapshot_sleepers(struct adoption *adoption)
{
	struct bpf_session *bpf = tasks_of(adoption)->bpf;

	if (!bpf_session_state(bpf)->awaited_snapshots ||
	    clock_now() - adoption->last_round < ROUND_PERIOD)
		return;
	adoption->last_round = clock_now();
	bpf_session_snapshot_sleepers(bpf);
}

static void start(struct adoption *adoption)
{
	struct tasks *tasks = tasks_of(adoption);
	uint64_t now;

	bpf_session_sync(tasks->bpf);
	now = clock_now();
	adoption->is_attaching = tasks->binaries->admits_slowly = false;
	tasks->started = true;
	table_each(slot, &tasks->by_id) {
		struct task *task = slot->value;

		tasks_begin_events(tasks, task, now, 0, task->name);
		lifecycle_attach(&tasks->lifecycle, task);
		tasks_await_snapshot(tasks, task);
	}
	snapshot_sleepers(adoption); /* first, since whoever reads the notice may wake them */
	notice("tracing %s", adoption->target->description);
}

uint64_t adoption_run(struct adoption *adoption)
{
	struct tasks *tasks = tasks_of(adoption);

	if (!adoption->target)
		return UINT64_MAX;
	if (adoption->must_search)
		search(adoption);
	if (adoption->is_attaching) {
		uint64_t before = adoption->budget->last_change;

		if (!budget_admit(adoption->budget))
			return adoption->budget->last_change == before ? ATTACHING_PERIOD : 0;
		start(adoption);
	}
	if (!bpf_session_state(tasks->bpf)->awaited_snapshots)
		return UINT64_MAX;
	snapshot_sleepers(adoption);
	return ROUND_PERIOD;
}

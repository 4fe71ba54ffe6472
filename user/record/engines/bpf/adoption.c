#include "user/record/engines/bpf/adoption.h"

#include <errno.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/record/engines/bpf/new_code.h"
#include "user/record/host/memory_map.h"
#include "user/record/sources/syscalls/syscalls.h"
#include "user/record/tasks/lifecycle.h"

#define ROUND_PERIOD (10 * MILLISECOND)
#define ATTACHING_PERIOD MILLISECOND

/* A thread that is not traced yet may start another behind the search. */
#define MOST_SEARCHES 16

static void search(struct adoption *adoption)
{
	for (int round = 0; round < MOST_SEARCHES; round++) {
		uint64_t before = adoption->found;

		bpf_session_search_tasks(adoption->prober->bpf);
		bpf_session_sync(adoption->prober->bpf);
		if (adoption->found == before)
			break;
	}
	adoption->must_search = false;
}

/* A cgroup's other processes are still worth tracing; the probes of --exe would spare none. */
static int refuse_altered(const struct adoption *adoption)
{
	table_each(slot, &adoption->prober->tasks->processes) {
		const struct process *process = slot->value;

		if (probed_process(process)->is_altered && adoption->target->kind != TARGET_CGROUP)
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
	struct prober *prober = adoption->prober;
	bool is_file = target->kind == TARGET_EXECUTABLE;
	int status;

	target_mention_children(target);
	status = bpf_session_set_target(prober->bpf, target->kind,
					is_file ? (uint64_t)adoption->program->module->fd :
						  target->id);
	if (status)
		return status;
	prober->ubiquitous = is_file ? adoption->program : NULL;
	if (is_file)
		probed_binary(adoption->program)->everywhere =
			duplicate(&(struct attachment){ adoption->program, &prober->probes,
							prober->bpf, EVERY_PROCESS },
				  sizeof(struct attachment));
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
	struct prober *prober = adoption->prober;
	uint64_t now = clock_now();

	if (!adoption->target)
		return;
	if (prober->ubiquitous) {
		attachment_free(probed_binary(prober->ubiquitous)->everywhere);
		free(probed_binary(prober->ubiquitous)->everywhere);
		probed_binary(prober->ubiquitous)->everywhere = NULL;
	}
	table_each(slot, &prober->tasks->by_id) {
		struct task *task = slot->value;

		if (probed_task(task)->activity.scheduling.left)
			lifecycle_rename(task, now, task->name, true);
	}
}

static void tell_of_denial(struct adoption *adoption, const struct task *task)
{
	if (adoption->has_told_of_denial || !memory_map_is_denied(task->visible_id))
		return;
	adoption->has_told_of_denial = true;
	tasks_warn(adoption->prober->tasks,
		   "cannot look into process %d, so calls of such processes may be missing; "
		   "that needs CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH, or sudo",
		   task->process->visible_id);
}

static void on_adopt(struct adoption *adoption, const struct task_record *record)
{
	struct prober *prober = adoption->prober;
	bool is_new = !table_get(&prober->tasks->processes, record->process);
	struct task *task;

	if (tasks_find(prober->tasks, record->head.task))
		return;
	adoption->found++;
	task = tasks_add(prober->tasks, record->head.task, record->process,
			 (pid_t)record->visible_id);
	task->process->visible_id = (pid_t)record->other;
	prober_follow(task);
	task_input(task, INPUT_TIME, record->head.time);
	memcpy(task->name, record->comm, COMM_SIZE);
	if (prober->tasks->started)
		lifecycle_attach(prober->tasks, task, task->track.time);
	if (is_new) {
		tell_of_denial(adoption, task);
		new_code_meet_program(task, record->code);
	}
	if (!record->by_exec)
		prober_await_snapshot(task);
}

/* Its wait began earlier too. */
static void begin_wait(struct adoption *adoption, struct task *task,
		       const struct snapshot_record *snapshot)
{
	struct leaving_record record = { { { RECORD_LEAVING, task->id, task->track.time },
					   .number = snapshot->number },
					 .cpu = UNKNOWN_CPU,
					 .state = snapshot->state,
					 .argument = snapshot->argument };
	struct side_event side;

	if (record.state != LEFT_RUNNABLE && syscall_takes_futex(snapshot->number))
		memory_map_peek(task->visible_id, snapshot->argument, record.futex_words,
				sizeof(record.futex_words));
	if (activities_translate(adoption->activities, task->track.space,
				 &probed_task(task)->activity, &record.activity,
				 offsetof(struct leaving_record, stack), &side))
		task_take_event(task, &side);
}

/* Returns false if that takes a later snapshot. */
static bool open_earlier_frames(struct task *task, const struct snapshot_record *record)
{
	size_t size = sizeof(struct stack_snapshot) + record->size;
	struct stack_snapshot *snapshot = allocate_zeroed(1, size);
	uint32_t gap =
		catalog_add_text(task->process->binaries->catalog,
				 "the outer calls that were already open could not be found");
	bool is_open;

	snapshot->registers = arch_registers_from_kernel(record->registers);
	snapshot->is_cut = record->size == SNAPSHOT_BYTES;
	memcpy(snapshot->bytes, record->stack, record->size);
	is_open = task_input(task, INPUT_SNAPSHOT, record->head.time, record->address, .value = gap,
			     .data = snapshot, size);
	free(snapshot);
	return is_open;
}

static void on_snapshot(struct adoption *adoption, const struct snapshot_record *snapshot)
{
	struct prober *prober = adoption->prober;
	struct task *task = tasks_find(prober->tasks, snapshot->head.task);

	if (!task || !probed_task(task)->awaits_snapshot)
		return;
	prober_stop_awaiting(task);
	probed_task(task)->activity = (struct task_activity){ 0 };
	if (!open_earlier_frames(task, snapshot))
		prober_await_snapshot(task);
	else if (snapshot->is_away && prober->shared->wait_detail < WAITS_NONE)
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
	if (!adoption->prober->shared->awaited_snapshots ||
	    clock_now() - adoption->last_round < ROUND_PERIOD)
		return;
	adoption->last_round = clock_now();
	bpf_session_snapshot_sleepers(adoption->prober->bpf);
}

static void start(struct adoption *adoption)
{
	struct prober *prober = adoption->prober;
	uint64_t now;

	bpf_session_sync(prober->bpf);
	now = clock_now();
	prober->tasks->started = prober->probes.has_admitted = true;
	table_each(slot, &prober->tasks->by_id) {
		struct task *task = slot->value;

		lifecycle_attach(prober->tasks, task, now);
		prober_await_snapshot(task);
	}
	snapshot_sleepers(adoption); /* first, since whoever reads the notice may wake them */
	notice("tracing %s", adoption->target->description);
}

uint64_t adoption_run(struct adoption *adoption)
{
	struct prober *prober = adoption->prober;

	if (!adoption->target)
		return UINT64_MAX;
	if (adoption->must_search)
		search(adoption);
	if (!prober->probes.has_admitted) {
		uint64_t before = adoption->budget->last_change;

		if (!budget_admit(adoption->budget))
			return adoption->budget->last_change == before ? ATTACHING_PERIOD : 0;
		start(adoption);
	}
	if (!prober->shared->awaited_snapshots)
		return UINT64_MAX;
	snapshot_sleepers(adoption);
	return ROUND_PERIOD;
}

#include "user/record/engines/bpf/live_attach.h"

#include <errno.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/progress.h"
#include "user/record/engines/bpf/new_code.h"
#include "user/record/engines/bpf/target_processes.h"
#include "user/record/host/memory_map.h"
#include "user/record/sources/scheduler/earlier_waits.h"
#include "user/record/tasks/lifecycle.h"

#define ROUND_PERIOD (10 * MILLISECOND)
#define ATTACHING_PERIOD MILLISECOND
#define SWEEP_PERIOD (20 * MILLISECOND)
#define RESCAN_PERIOD (50 * MILLISECOND)
#define FUTILE_RESCAN_PERIOD SECOND

/* A thread that is not traced yet may start another behind the search. */
#define MOST_SEARCHES 16

static void search(struct live_attach *attach)
{
	for (int round = 0; round < MOST_SEARCHES; round++) {
		uint64_t before = attach->found;

		target_processes_update(attach->prober, attach->target);
		bpf_session_search_tasks(attach->prober->bpf);
		bpf_session_sync(attach->prober->bpf);
		if (attach->found == before)
			break;
	}
	attach->must_search = false;
}

/* Fails if a process has patched its code. In a cgroup, that one is just left out. */
static int refuse_modified(const struct live_attach *attach)
{
	table_each(slot, &attach->prober->tasks->processes) {
		const struct process *process = slot->value;

		if (probed_process(process)->is_modified && attach->target->kind != TARGET_CGROUP)
			return fail(
				EBUSY,
				"cannot attach to %s: probes would break code that the mcount engine or another tool has patched; restart process %d, or sample it with --engine=none --sample -p",
				attach->target->description, process->visible_id);
	}
	return 0;
}

static size_t count_groups(const struct prober *prober)
{
	size_t count = 0;

	vec_each(binary, &prober->tasks->binaries->all)
		count += probed_binary(*binary)->groups.count;
	return count;
}

int live_attach_begin(struct live_attach *attach)
{
	const struct target *target = attach->target;
	struct prober *prober = attach->prober;
	bool is_file = target->kind == TARGET_EXECUTABLE;
	int status;

	attach->outline.budget = attach->budget;
	status = bpf_session_set_target(prober->bpf, target->kind,
					is_file ? (uint64_t)attach->program->module->fd :
						  target->id);
	status = status ?: user_stacks_begin(&attach->stacks, prober->tasks, prober->bpf);
	if (status)
		return status;
	prober->system_wide = is_file ? attach->program : NULL;
	if (is_file)
		probed_binary(attach->program)->everywhere =
			duplicate(&(struct attachment){ attach->program, &prober->probes,
							prober->bpf, EVERY_PROCESS },
				  sizeof(struct attachment));
	search(attach);
	status = target->kind == TARGET_PROCESS ? target_processes_settle(prober, attach->target) :
						  refuse_modified(attach);
	if (status)
		live_attach_end(attach);
	else
		progress_begin("attaching to", "the program", count_groups(prober));
	return status;
}

/* A sleep gets its stack when it ends, but it may never end, and old kernels do not say when. */
static void read_sleepers(struct live_attach *attach, uint64_t since)
{
	table_each(slot, &attach->prober->tasks->by_id) {
		struct probed_task *own = slot->value;
		const struct scheduling *scheduling = &own->activity.scheduling;

		if (scheduling->left && scheduling->left < since &&
		    (scheduling->state == WAIT_ASLEEP || scheduling->state == WAIT_UNINTERRUPTIBLE))
			user_stacks_read_sleeper(&attach->stacks, &own->task, &own->stacks,
						 scheduling->left);
	}
}

void live_attach_end(struct live_attach *attach)
{
	struct prober *prober = attach->prober;
	uint64_t now = clock_now();

	if (!attach->target)
		return;
	read_sleepers(attach, now);
	user_stacks_end(&attach->stacks);
	outline_free(&attach->outline);
	progress_end();
	if (prober->system_wide) {
		attachment_free(probed_binary(prober->system_wide)->everywhere);
		free(probed_binary(prober->system_wide)->everywhere);
		probed_binary(prober->system_wide)->everywhere = NULL;
	}
	table_each(slot, &prober->tasks->by_id) {
		struct task *task = slot->value;

		if (probed_task(task)->activity.scheduling.left)
			lifecycle_rename(task, now, task->name, true);
	}
}

static void report_denial(struct live_attach *attach, const struct task *task)
{
	if (attach->has_reported_denial || !memory_map_is_denied(task->visible_id))
		return;
	attach->has_reported_denial = true;
	tasks_warn(attach->prober->tasks,
		   "cannot look into process %d, so calls of such processes may be missing; "
		   "that needs CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH, or sudo",
		   task->process->visible_id);
}

static void on_adopt(struct live_attach *attach, const struct task_record *record)
{
	struct prober *prober = attach->prober;
	bool is_new = !table_get(&prober->tasks->processes, record->process);
	struct task *task;

	if (tasks_find(prober->tasks, record->head.task))
		return;
	attach->found++;
	task = tasks_add(prober->tasks, record->head.task, record->process,
			 (pid_t)record->visible_id);
	task->process->visible_id = (pid_t)record->other;
	prober_follow(task);
	task_input(task, INPUT_TIME, record->head.time);
	memcpy(task->name, record->comm, COMM_SIZE);
	if (prober->tasks->started)
		lifecycle_attach(prober->tasks, task, task->track.time);
	if (is_new) {
		report_denial(attach, task);
		new_code_scan_program(task, record->code);
	}
	if (!record->by_exec)
		prober_await_snapshot(task);
}

/* For a task that was off its CPU at the snapshot: emits the switch out that was missed. */
static void begin_wait(struct live_attach *attach, struct task *task,
		       const struct snapshot_record *snapshot)
{
	struct side_event side;

	if (earlier_waits_translate(attach->kernel_activity, task, &probed_task(task)->activity,
				    snapshot, task->track.time, &side))
		task_take_event(task, &side);
	if (attach->target &&
	    (snapshot->state == LEFT_ASLEEP || snapshot->state == LEFT_UNINTERRUPTIBLE))
		user_stacks_take_snapshot(&attach->stacks, task, &probed_task(task)->stacks,
					  snapshot);
}

/* Returns false if another snapshot is needed. */
static bool open_earlier_frames(struct task *task, const struct snapshot_record *record)
{
	size_t size = sizeof(struct stack_snapshot) + record->size;
	struct stack_snapshot *snapshot = allocate_zeroed(1, size);
	uint32_t gap = catalog_add_text(task->process->binaries->catalog, CUT_SNAPSHOT_TEXT);
	bool is_open;

	snapshot->registers = arch_registers_from_kernel(record->registers);
	snapshot->is_cut = record->size == SNAPSHOT_BYTES;
	memcpy(snapshot->bytes, record->stack, record->size);
	is_open = task_input(task, INPUT_SNAPSHOT, record->head.time, record->address, .value = gap,
			     .data = snapshot, size);
	free(snapshot);
	return is_open;
}

static void on_snapshot(struct live_attach *attach, const struct snapshot_record *snapshot)
{
	struct prober *prober = attach->prober;
	struct task *task = tasks_find(prober->tasks, snapshot->head.task);

	if (!task || !probed_task(task)->awaits_snapshot)
		return;
	prober_stop_awaiting(task);
	probed_task(task)->activity = (struct task_activity){ 0 };
	if (!open_earlier_frames(task, snapshot))
		prober_await_snapshot(task);
	else if (snapshot->is_away && prober->shared->wait_detail < WAITS_NONE)
		begin_wait(attach, task, snapshot);
}

/* Code may be mapped with no word from the loader, as that of a JIT compiler is. */
static void look_for_code(struct task *task, const struct stack_namer *namer, uint64_t time)
{
	struct probed_process *own = probed_process(task->process);

	if (!namer->sample.is_cut || time < own->next_rescan)
		return;
	vec_each(frame, &namer->frames) {
		if (frame->module || space_mapping(task->track.space, frame->address))
			continue;
		prober_scan(task);
		own->next_rescan = time + (space_mapping(task->track.space, frame->address) ?
						   RESCAN_PERIOD :
						   FUTILE_RESCAN_PERIOD);
		return;
	}
}

static void on_user_stack(struct live_attach *attach, const struct user_stack_record *record)
{
	struct task *task = tasks_find(attach->prober->tasks, record->head.task);

	budget_count_stack(attach->budget, record);
	if (!task || !task_is_traced(task) || probed_task(task)->awaits_snapshot)
		return;
	if (!user_stacks_take(&attach->stacks, task, &probed_task(task)->stacks, record))
		return;
	outline_count(&attach->outline, task->process, &attach->stacks.namer);
	look_for_code(task, &attach->stacks.namer, record->head.time);
}

bool live_attach_take(struct live_attach *attach, const struct record *record)
{
	const void *whole = record;

	if (record->kind == RECORD_ADOPT)
		on_adopt(attach, whole);
	else if (record->kind == RECORD_SNAPSHOT)
		on_snapshot(attach, whole);
	else if (record->kind == RECORD_USER_STACK)
		on_user_stack(attach, whole);
	else if (record->kind == RECORD_MIGRATION)
		attach->must_search = true;
	else
		return false;
	return true;
}

static void snapshot_sleepers(struct live_attach *attach)
{
	if (!attach->prober->shared->awaited_snapshots ||
	    clock_now() - attach->last_round < ROUND_PERIOD)
		return;
	attach->last_round = clock_now();
	bpf_session_snapshot_sleepers(attach->prober->bpf);
}

static void start(struct live_attach *attach)
{
	struct prober *prober = attach->prober;
	uint64_t now;

	bpf_session_sync(prober->bpf);
	now = clock_now();
	prober->shared->lost_samples = 0;
	prober->tasks->started = prober->probes.has_admitted = true;
	table_each(slot, &prober->tasks->by_id) {
		struct task *task = slot->value;

		lifecycle_attach(prober->tasks, task, now);
		prober_await_snapshot(task);
	}
	snapshot_sleepers(attach); /* first, since whoever reads the notice may wake them */
	progress_end();
	notice("tracing %s", attach->target->description);
}

uint64_t live_attach_run(struct live_attach *attach)
{
	struct prober *prober = attach->prober;

	if (!attach->target)
		return UINT64_MAX;
	if (attach->must_search)
		search(attach);
	outline_pin(&attach->outline);
	user_stacks_set_period(&attach->stacks,
			       attach->budget->sampling.period ?: attach->stacks.period);
	if (!prober->probes.has_admitted) {
		uint64_t before = attach->budget->last_change;

		if (!budget_admit(attach->budget))
			return attach->budget->last_change == before ? ATTACHING_PERIOD : 0;
		start(attach);
	}
	outline_run(&attach->outline);
	if (clock_now() - attach->last_sweep >= SWEEP_PERIOD) {
		attach->last_sweep = clock_now();
		read_sleepers(attach, attach->last_sweep - SWEEP_PERIOD);
	}
	if (!prober->shared->awaited_snapshots)
		return UINT64_MAX;
	snapshot_sleepers(attach);
	return ROUND_PERIOD;
}

#include "user/record/engines/bpf/task_changes.h"

#include "user/record/engines/bpf/new_code.h"
#include "user/record/tasks/lifecycle.h"

/* Whether a new process or program has all its probes from the start, without being held. */
static bool is_probed_everywhere(const struct prober *prober)
{
	return prober->system_wide && !selection_spans_modules(prober->tasks->binaries->selection);
}

static void mark_unheld(struct prober *prober, struct task *task, const struct task_record *record)
{
	if (process_is_unarmed(task->process))
		return;
	tasks_mark_gap(prober->tasks, task,
		       record->head.kind == RECORD_FORK ?
			       "the new process ran on before it was probed" :
			       "the new program ran on before it was probed");
	task_input(task, INPUT_PROBES_REMOVED, .value = true);
}

static void on_fork(struct prober *prober, struct task *parent, const struct task_record *record)
{
	struct tasks *tasks = prober->tasks;
	struct task *task =
		tasks_add(tasks, record->other, record->process, (pid_t)record->visible_id);
	bool is_probed = record->held || is_probed_everywhere(prober);
	bool starts_anew =
		prober->attaches && parent && (!is_probed || probed_task(parent)->awaits_snapshot);
	bool is_thread = parent && task->process == parent->process;
	int status;

	memcpy(task->name, record->comm, COMM_SIZE);
	if (!parent) /* the program, which has yet to exec */
		return;
	probed_task(task)->followed_since = probed_task(parent)->followed_since;
	if (record->head.time < probed_task(parent)->followed_since)
		prober_follow(task);
	lifecycle_fork(tasks, parent, task, record->head.time);
	if (!is_thread) {
		status = prober_inherit(task->process, parent->process, task->track.time);
		if (record->same_stack && !starts_anew)
			lifecycle_inherit_frames(task, parent);
		tasks_mark_failure(tasks, task, status);
		sources_see_code(&tasks->sources, task->process);
	}
	if (probed_process(task->process)->lost_probes && task_is_traced(task))
		tasks_mark_gap(tasks, task, probed_process(task->process)->lost_probes);
	else if (!is_thread && !is_probed && tasks->started)
		mark_unheld(prober, task, record);
	if (!is_thread && starts_anew)
		prober_await_snapshot(task);
}

static void on_unheld_exec(struct prober *prober, struct task *task,
			   const struct task_record *record)
{
	prober_stop_awaiting(task);
	if (prober->system_wide &&
	    record->head.time > probed_task(task)->followed_since) /* see ends_at_exec */
		prober_follow(task);
	new_code_scan_program(task, record->code);
	if (!prober->tasks->started || is_probed_everywhere(prober))
		return;
	mark_unheld(prober, task, record);
	prober_await_snapshot(task);
}

static void on_exec(struct prober *prober, struct task *task, const struct task_record *record)
{
	struct tasks *tasks = prober->tasks;
	bool new_leader = task->id != record->head.task,
	     first = !tasks->started && !prober->attaches;
	bool was_awaited = first && probed_process(task->process)->attachments.count;

	lifecycle_exec(task, record->head.time);
	if (record->leaves) {
		lifecycle_exit(tasks, task, 0, 0, ENDING_UNTRACED);
		return;
	}
	memcpy(task->name, record->comm, COMM_SIZE);
	if (new_leader)
		lifecycle_become_leader(tasks, task, record->head.task, record->head.time);
	if (first)
		tasks_begin_events(tasks, task, record->head.time, 0);
	tasks->started |= first;
	if (tasks->started)
		lifecycle_see_program(tasks, task, record->held);
	prober_exec(task->process, new_leader);
	if (prober->attaches) {
		on_unheld_exec(prober, task, record);
		return;
	}
	prober_scan(task);
	if (!record->held && !was_awaited)
		mark_unheld(prober, task, record);
}

/* Single probes know their process by the memory of its first thread. */
static void mark_leaderless(struct prober *prober, const struct task *leader)
{
	table_each(slot, &prober->tasks->by_id) {
		struct task *task = slot->value;

		if (task != leader && task->process == leader->process && task_is_traced(task))
			tasks_mark_gap(prober->tasks, task, LOST_WITH_LEADER);
	}
}

static void on_exit_record(struct prober *prober, struct task *task,
			   const struct task_record *record)
{
	crashes_note(&prober->tasks->crashes, task->process->visible_id, (int)record->other);
	if (record->alone && task->id == task->process->id && links_are_single())
		mark_leaderless(prober, task);
	lifecycle_exit(prober->tasks, task, record->head.time, record->sp - UNPUSHED_SLOT,
		       record->status);
}

void task_changes_take(struct prober *prober, const struct task_record *record)
{
	uint32_t kind = record->head.kind;
	struct task *task = tasks_find(prober->tasks, kind == RECORD_EXEC || kind == RECORD_RENAME ?
							      record->other :
							      record->head.task);

	if (kind == RECORD_FORK && (task || !prober->tasks->started) &&
	    !tasks_find(prober->tasks, record->other))
		on_fork(prober, task, record);
	else if (kind == RECORD_EXEC && task)
		on_exec(prober, task, record);
	else if (kind == RECORD_EXIT && task)
		on_exit_record(prober, task, record);
	else if (kind == RECORD_RENAME && task)
		lifecycle_rename(task, task->id == record->head.task ? record->head.time : 0,
				 record->comm, record->by_exec);
}

#include "user/record/engines/bpf/task_changes.h"

#include "user/record/frames/stacks.h"

static void mark_unheld(struct tasks *tasks, struct task *task, const struct task_record *record)
{
	tasks_mark_gap(tasks, task,
		       record->head.kind == RECORD_FORK ?
			       "the new process ran on before it was probed" :
			       "the new program ran on before it was probed");
	task_doubt_returns(task, true);
}

static void on_fork(struct tasks *tasks, struct task *parent, const struct task_record *record)
{
	struct task *task =
		tasks_add(tasks, record->other, record->process, (pid_t)record->visible_id);
	bool is_probed = record->held || (tasks->ubiquitous &&
					  !selection_spans_modules(tasks->binaries->selection));
	bool starts_anew = tasks->attaches && parent && (!is_probed || parent->awaits_snapshot);
	int status;

	memcpy(task->name, record->comm, COMM_SIZE);
	if (!parent) /* the program, which has yet to exec */
		return;
	task->followed_since = parent->followed_since;
	if (record->head.time < parent->followed_since)
		tasks_follow(tasks, task);
	if (tasks->started) {
		tasks_begin_events(tasks, task, record->head.time, parent->visible_id, task->name);
		lifecycle_begin(&tasks->lifecycle, task, parent->visible_id,
				parent->process->visible_id);
	}
	if (task->process == parent->process) {
		if (task->process->lost_probes && task->sink.put)
			tasks_mark_gap(tasks, task, task->process->lost_probes);
		return;
	}
	task_advance(parent, record->head.time);
	lifecycle_emit(parent, lifecycle_describe_fork(&tasks->lifecycle, task->visible_id));
	status = process_inherit(task->process, parent->process, task->time);
	if (record->same_stack && !starts_anew)
		stacks_inherit(task, parent);
	tasks_mark_failure(tasks, task, status);
	sources_see_code(&tasks->sources, task->process);
	if (task->process->lost_probes && task->sink.put)
		tasks_mark_gap(tasks, task, task->process->lost_probes);
	else if (!is_probed && tasks->started)
		mark_unheld(tasks, task, record);
	if (starts_anew)
		tasks_await_snapshot(tasks, task);
}

/* The kernel gives the leader's id to a thread that execs. */
static void take_over_id(struct tasks *tasks, struct task *task, const struct task_record *record)
{
	pid_t former = task->visible_id;

	lifecycle_end(&tasks->lifecycle, task, ENDING_BY_EXEC);
	tasks_end_events(tasks, task);
	table_remove(&tasks->by_id, task->id);
	task->id = record->head.task;
	task->visible_id = (pid_t)record->visible_id;
	table_put(&tasks->by_id, task->id, task);
	if (tasks->started)
		tasks_begin_events(tasks, task, record->head.time, former, record->comm);
}

static void on_unheld_exec(struct tasks *tasks, struct task *task, const struct task_record *record)
{
	tasks_stop_awaiting(tasks, task);
	if (tasks->ubiquitous && record->head.time > task->followed_since) /* see ends_at_exec */
		tasks_follow(tasks, task);
	tasks_meet_program(tasks, task, record);
	if (!tasks->started ||
	    (tasks->ubiquitous && !selection_spans_modules(tasks->binaries->selection)))
		return;
	mark_unheld(tasks, task, record);
	tasks_await_snapshot(tasks, task);
}

static void on_exec(struct tasks *tasks, struct task *task, const struct task_record *record)
{
	bool new_leader = task->id != record->head.task,
	     first = !tasks->started && !tasks->attaches;
	bool was_awaited = first && task->process->attachments.count;

	tasks_replace_image(task, record->head.time);
	if (record->leaves) {
		tasks_remove(tasks, task);
		return;
	}
	if (new_leader)
		take_over_id(tasks, task, record);
	if (first)
		tasks_begin_events(tasks, task, record->head.time, 0, record->comm);
	tasks->started |= first;
	if (tasks->started)
		lifecycle_exec(&tasks->lifecycle, task, record->comm, record->held);
	process_exec(task->process, new_leader);
	if (tasks->attaches) {
		on_unheld_exec(tasks, task, record);
		return;
	}
	tasks_scan(tasks, task);
	if (!record->held && !was_awaited)
		mark_unheld(tasks, task, record);
}

static bool is_watched(const struct frame *frame)
{
	const struct planned_function *function = frame_plan(frame);

	return frame->covered || (function->exposed && !function->leaks && !function->dropped);
}

/*
 * A frame whose return no probe watched did not remain if the stack has left it. Nor is it known
 * to have, unless a library call or a signal shows where the task ended.
 */
static void close_unwatched(struct task *task, uint64_t sp)
{
	const struct frame *frames = task->stack->frames.items, *top = task_top(task);
	struct stack_observation observation = { .sp = sp };
	size_t count = task->stack->frames.count, first = 0;

	if (!top || task->signal_stack.size || !stacks_unchanged(task, &observation))
		return;
	while (count && frames[count - 1].cfa <= sp)
		count--;
	if (count == task->stack->frames.count && top->function < top->binary->module->own_count &&
	    task->signal_time != task->time && !frame_plan(frames)->uretprobe) {
		while (first < count && is_watched(&frames[first]))
			first++;
		count = first;
	}
	if (count < task->stack->frames.count && !is_watched(&frames[count]))
		task_close_to(task, count, EXIT_UNOBSERVED);
}

/* Single probes know their process by the memory of its first thread. */
static void mark_orphans(struct tasks *tasks, const struct task *leader)
{
	table_each(slot, &tasks->by_id) {
		struct task *task = slot->value;

		if (task != leader && task->process == leader->process && task->sink.put)
			tasks_mark_gap(tasks, task,
				       "probes were lost, as the main thread had ended");
	}
}

static void on_exit_record(struct tasks *tasks, struct task *task, const struct task_record *record)
{
	crashes_note(&tasks->crashes, task->process->visible_id, (int)record->other);
	if (!task->estimates && !task->kernel_frames.count)
		close_unwatched(task, record->sp - UNPUSHED_SLOT);
	task_exit(task, record->head.time);
	lifecycle_end(&tasks->lifecycle, task, record->status);
	if (record->alone && task->id == task->process->id && links_are_single())
		mark_orphans(tasks, task);
	tasks_remove(tasks, task);
}

static void on_rename(struct tasks *tasks, struct task *task, const struct task_record *record)
{
	/* Another task's own records may be later than this one, but never earlier. */
	if (task->id == record->head.task)
		task_advance(task, record->head.time);
	memcpy(task->name, record->comm, COMM_SIZE);
	if (task->sink.put)
		task_emit(task, (struct event){ .kind = EVENT_TASK_NAME,
						.hidden = record->by_exec,
						.value = catalog_add_text(tasks->binaries->catalog,
									  record->comm) });
}

void task_changes_take(struct tasks *tasks, const struct task_record *record)
{
	uint32_t kind = record->head.kind;
	struct task *task =
		tasks_find(tasks, kind == RECORD_EXEC || kind == RECORD_RENAME ? record->other :
										 record->head.task);

	if (kind == RECORD_FORK && (task || !tasks->started) && !tasks_find(tasks, record->other))
		on_fork(tasks, task, record);
	else if (kind == RECORD_EXEC && task)
		on_exec(tasks, task, record);
	else if (kind == RECORD_EXIT && task)
		on_exit_record(tasks, task, record);
	else if (kind == RECORD_RENAME && task)
		on_rename(tasks, task, record);
}

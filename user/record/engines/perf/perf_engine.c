#include "user/record/engines/perf/perf_engine.h"

#include <errno.h>
#include <inttypes.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/text.h"
#include "user/record/host/exit_statuses.h"
#include "user/record/host/proc.h"
#include "user/record/sources/scheduler/perf_tasks.h"
#include "user/record/tasks/lifecycle.h"

/* An exit status can be learnt only of a process that is noticed before it has been reaped. */
#define LIFECYCLE_PERIOD MILLISECOND
#define READ_PERIOD (5 * MILLISECOND)
#define CHECK_PERIOD (200 * MILLISECOND)

/* A process that is not followed yet may fork behind the search. */
#define MOST_SEARCHES 16

#define REFUSED \
	"cannot open perf events: that needs kernel.perf_event_paranoid at 2 or less, or sudo"

/* A process's last task, of which no more records will come. It waits for its exit status. */
struct exiting_task {
	uint32_t task;
	uint64_t exit_time; /* 0 while it runs on */
};

struct perf_state {
	struct recorder *recorder;
	struct tasks *tasks;
	struct perf_tasks perf;
	struct exit_statuses statuses;
	bool is_for_lifecycle; /* and not for samples or tracepoints */
	VEC(struct exiting_task) exiting;
	struct table missing; /* the tasks whose ids were gone at the last check */
	struct table execs; /* by process: the task, until its new program has been mapped */
	uint64_t checked;
};

static struct task *add_task(struct perf_state *state, uint32_t id, uint32_t process,
			     const char *name)
{
	struct task *task = tasks_add(state->tasks, id, process, (pid_t)id);

	task->process->visible_id = (pid_t)process;
	task_set_name(task, name);
	if (id == process && state->is_for_lifecycle)
		exit_statuses_watch(&state->statuses, (pid_t)process);
	return task;
}

/* `path` is NULL if it is unknown. */
static void finish_exec(struct perf_state *state, struct task *task, const char *path)
{
	const struct recorder *recorder = state->recorder;

	table_remove(&state->execs, task->id);
	if (state->tasks->has_begun)
		lifecycle_name_program(state->tasks, task, path, NULL);
	else
		lifecycle_name_program(state->tasks, task, recorder->program->module->path,
				       recorder->arguments);
}

/* Does nothing if `may_wait` and it is too early. */
static void end_exiting(struct perf_state *state, struct exiting_task *last, bool may_wait)
{
	struct task *task = tasks_find(state->tasks, last->task);
	pid_t process = task->process->visible_id;
	int status;

	if (!last->exit_time && may_wait && proc_is_running(process))
		return;
	last->exit_time = last->exit_time ?: clock_now();
	if (!exit_statuses_take(&state->statuses, process, may_wait, &status))
		return;
	lifecycle_exit(state->tasks, task, last->exit_time, 0, status);
	vec_remove(&state->exiting, last);
}

static struct exiting_task *find_exiting(const struct perf_state *state, uint32_t task)
{
	vec_each(last, &state->exiting)
		if (last->task == task)
			return last;
	return NULL;
}

/* For a task that perf events no longer follow after its exec. */
static void mark_unfollowed(struct perf_state *state, struct task *task)
{
	finish_exec(state, task, NULL);
	tasks_mark_gap(state->tasks, task,
		       "perf events may not follow it, so only its end is known");
	vec_push(&state->exiting, { task->id });
}

/* The kernel also reports an exit in an exec that gains privileges, and takes the events away. */
static void take_exit(struct perf_state *state, struct task *task, uint64_t time)
{
	if (find_exiting(state, task->id))
		return;
	if (table_get(&state->execs, task->id))
		mark_unfollowed(state, task);
	else if (lifecycle_is_last(task))
		vec_push(&state->exiting, { task->id, time });
	else
		lifecycle_exit(state->tasks, task, time, 0, ENDING_UNKNOWN);
}

/* After a loss the parent may be unknown. */
static void take_fork(struct perf_state *state, struct task *parent, const struct side_event *fork)
{
	struct exiting_task *same_id = find_exiting(state, fork->task);
	struct task *child;

	if (same_id)
		end_exiting(state, same_id, false);
	if (tasks_find(state->tasks, fork->task) ||
	    (!fork->is_thread && state->perf.rings.no_children))
		return;
	child = add_task(state, fork->task, fork->process, parent ? parent->name : "");
	tasks_begin_events(state->tasks, child, fork->event.time, (pid_t)fork->parent);
	if (parent)
		lifecycle_fork(state->tasks, parent, child, fork->event.time);
	else
		lifecycle_find(state->tasks, child, 0);
}

/* A thread that execs gets the id of the first, whose exit has been reported. Its own is not. */
static struct task *take_over_id(struct perf_state *state, const struct side_event *exec,
				 const char *name)
{
	struct task *former = NULL, *task;

	table_each(slot, &state->tasks->by_id)
		if (((struct task *)slot->value)->process->id == exec->process)
			former = slot->value;
	task = add_task(state, exec->task, exec->process, name);
	tasks_begin_events(state->tasks, task, exec->event.time, 0);
	if (former)
		lifecycle_exit(state->tasks, former, exec->event.time, 0, ENDING_BY_EXEC);
	return task;
}

/* The first file that an exec maps as code is the program. */
static void take_mapping(struct perf_state *state, struct task *task,
			 const struct side_event *mapping)
{
	if (mapping->path[0] != '/' || mapping->path[1] == '/') /* [vdso], //anon and the like */
		return;
	task_input(task, INPUT_TIME, mapping->event.time);
	if (table_get(&state->execs, task->id))
		finish_exec(state, task, mapping->path);
	else
		lifecycle_add_library(state->tasks, task, mapping->path, mapping->ip);
}

static void take_change(struct perf_state *state, const struct side_event *side)
{
	uint32_t actor = side->kind == SIDE_FORK ? side->parent : side->task;
	struct task *task = tasks_find(state->tasks, actor);
	const char *name = side->event.kind == EVENT_TASK_NAME ?
				   state->recorder->catalog.texts.items[side->event.value] :
				   NULL;

	if ((side->kind == SIDE_FORK || name) && table_get(&state->execs, actor))
		finish_exec(state, task, NULL); /* the program's mapping was lost */
	if (!task && side->kind == SIDE_EXEC)
		task = take_over_id(state, side, name);
	if (side->kind == SIDE_FORK)
		take_fork(state, task, side);
	else if (task && side->kind == SIDE_EXIT)
		take_exit(state, task, side->event.time);
	else if (task && side->kind == SIDE_MAPPING)
		take_mapping(state, task, side);
	else if (task && name)
		lifecycle_rename(task, side->event.time, name, side->kind == SIDE_EXEC);
	if (task && side->kind == SIDE_EXEC)
		table_put(&state->execs, task->id, task);
}

static void take_changes(struct perf_state *state)
{
	uint64_t watermark = clock_now();

	perf_tasks_read(&state->perf);
	for (struct side_event side; perf_tasks_take(&state->perf, watermark, &side);) {
		recorder_take_sources(state->recorder, side.event.time);
		take_change(state, &side);
		side_event_free(&side);
	}
	recorder_take_sources(state->recorder, watermark);
}

/* Where perf events are forbidden. */
static void begin_unfollowed(struct perf_state *state)
{
	const struct recorder *recorder = state->recorder;
	struct task *task = add_task(state, recorder->launch.pid, recorder->launch.pid,
				     text_file_name(recorder->path));

	tasks_begin_events(state->tasks, task, clock_now(), 0);
	mark_unfollowed(state, task);
}

/* After a loss, an exit may never be reported. A thread that execs loses its id first. */
static void end_vanished(struct perf_state *state)
{
	index_vec gone = proc_list_gone(&state->tasks->by_id);
	struct table before = state->missing;

	state->missing = (struct table){ 0 };
	state->checked = clock_now();
	take_changes(state);
	vec_each(id, &gone) {
		struct task *task = tasks_find(state->tasks, *id);

		if (task && (table_get(&before, *id) || proc_is_gone(task->process->id)))
			take_exit(state, task, state->checked);
		else if (task)
			table_put(&state->missing, *id, task);
	}
	table_clear(&before, NULL);
	vec_free(&gone);
}

static bool work(void *engine, bool idle __attribute__((unused)))
{
	struct perf_state *state = engine;
	struct recorder *recorder = state->recorder;
	bool starts;

	recorder_wait(recorder, -1, state->is_for_lifecycle ? LIFECYCLE_PERIOD : READ_PERIOD);
	starts = !recorder->tasks.started && !recorder->target.kind &&
		 launch_has_succeeded(&recorder->launch);
	recorder->tasks.started |= starts;
	if (!recorder->tasks.started)
		return true;
	take_changes(state);
	if (starts && !recorder->catalog.tasks.count)
		begin_unfollowed(state);
	if (clock_now() - state->checked > CHECK_PERIOD)
		end_vanished(state);
	for (size_t i = state->exiting.count; i--;)
		end_exiting(state, &state->exiting.items[i], true);
	return true;
}

static int create(struct recorder *recorder, void **engine)
{
	const struct selection *selection = recorder->binaries.selection;
	struct perf_state *state = *engine = allocate(struct perf_state);

	*state = (struct perf_state){ recorder,
				      &recorder->tasks,
				      { &recorder->catalog, .with_mappings = true,
					.rings.no_children = selection->target.no_children },
				      { &recorder->child },
				      .is_for_lifecycle = selection->lifecycle_only };
	catalog_add_fact(&recorder->catalog, "lifecycle",
			 "from perf records alone; handled signals are unknown, "
			 "and so are unloads and the arguments of later execs");
	if (!selection->lifecycle_only)
		catalog_add_fact(&recorder->catalog, "empty",
				 "--engine=none records no calls; see %s",
				 selection->events.sample_rate ? "`uktrace report --samples`" :
								 "`uktrace replay --event-full`");
	recorder->tasks.has_calls = true; /* so that no warning says that the trace is empty */
	return relay_start_sentinel(&recorder->relay);
}

static int attach(struct perf_state *state, uint32_t process, uint32_t thread)
{
	uint64_t now = clock_now();
	char *name;

	if (!perf_tasks_follow(&state->perf, (pid_t)thread, false))
		return proc_is_running((pid_t)thread) ? fail(EACCES, REFUSED) : 0;
	name = proc_name((pid_t)thread);
	lifecycle_attach(state->tasks, add_task(state, thread, process, name ?: ""), now);
	free(name);
	state->tasks->started = true;
	return sources_follow(&state->tasks->sources, (pid_t)thread, false);
}

/* All threads are listed first, or one that inherits its events would get them twice. */
static int attach_process(struct perf_state *state, uint32_t process)
{
	index_vec threads = proc_threads((pid_t)process);
	char *program = proc_program((pid_t)process);
	int status = 0;

	if (program)
		catalog_add_image(&state->recorder->catalog, clock_now(), process, program);
	vec_each(thread, &threads)
		status = status ?: attach(state, process, *thread);
	vec_free(&threads);
	free(program);
	return status;
}

/* A child that has inherited its events is known by its fork record, once that has been taken. */
static int attach_unknown(struct perf_state *state, const struct process_set *processes,
			  bool *found_more)
{
	index_vec ids = process_set_list(processes);
	int status = 0;
	size_t before;

	take_changes(state);
	before = state->tasks->processes.count;
	vec_each(id, &ids)
		if (!status && !table_get(&state->tasks->processes, *id))
			status = attach_process(state, *id);
	*found_more = state->tasks->processes.count > before;
	vec_free(&ids);
	return status;
}

static int attach_all(struct perf_state *state, struct target *target)
{
	index_vec found = { 0 };
	bool found_more = true;
	int status = 0;

	for (int round = 0; !status && found_more && round < MOST_SEARCHES; round++)
		status = attach_unknown(state, &target->processes, &found_more);
	if (status || !state->tasks->processes.count)
		return status ?: process_set_fail_as_ended(&target->processes);
	table_each(slot, &state->tasks->processes)
		vec_push(&found, slot->key);
	target->description = process_set_describe(&target->processes, &found);
	notice("watching %s", target->description);
	vec_free(&found);
	return 0;
}

static int start(void *engine)
{
	struct perf_state *state = engine;
	struct recorder *recorder = state->recorder;

	if (recorder->target.kind)
		return attach_all(state, &recorder->target);
	catalog_add_image(&recorder->catalog, clock_now(), recorder->launch.pid,
			  recorder->program->module->path);
	if (perf_tasks_follow(&state->perf, recorder->launch.pid, true))
		return 0;
	if (!state->is_for_lifecycle)
		return fail(EACCES, REFUSED);
	tasks_warn(state->tasks, REFUSED);
	return 0;
}

static bool has_tasks(void *engine)
{
	const struct perf_state *state = engine;

	return state->tasks->by_id.count || merge_count(&state->perf.queue);
}

static void stop(void *engine)
{
	struct perf_state *state = engine;

	work(state, true);
	for (size_t i = state->exiting.count; i--;)
		if (state->exiting.items[i].exit_time)
			end_exiting(state, &state->exiting.items[i], false);
	if (state->perf.rings.lost)
		tasks_warn(state->tasks,
			   "%" PRIu64 " records of tasks were lost, so whole tasks may be missing",
			   state->perf.rings.lost);
}

static void destroy(void *engine)
{
	struct perf_state *state = engine;

	perf_tasks_close(&state->perf);
	exit_statuses_free(&state->statuses);
	vec_free(&state->exiting);
	table_clear(&state->execs, NULL);
	table_clear(&state->missing, NULL);
	free(state);
}

static const struct instrumenter nothing;

const struct engine_type perf_engine = { &nothing, create, start, work, has_tasks, stop, destroy };

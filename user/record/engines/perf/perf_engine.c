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

#define REFUSED \
	"cannot open perf events: that needs kernel.perf_event_paranoid at 2 or less, or sudo"

/* The last task of a process of which no more records will come. Its status is yet to be learnt. */
struct leaver {
	uint32_t task;
	uint64_t exit_time; /* 0 while it runs on */
};

struct follower {
	struct recorder *recorder;
	struct tasks *tasks;
	struct perf_tasks perf;
	struct exit_statuses statuses;
	bool is_for_lifecycle; /* as against samples and tracepoints */
	VEC(struct leaver) leavers;
	struct table execs; /* by process: the task, until its new program has been mapped */
	uint64_t checked;
};

static struct task *add_task(struct follower *follower, uint32_t id, uint32_t process,
			     const char *name)
{
	struct task *task = tasks_add(follower->tasks, id, process, (pid_t)id);

	task->process->visible_id = (pid_t)process;
	task_set_name(task, name);
	if (id == process && follower->is_for_lifecycle)
		exit_statuses_watch(&follower->statuses, (pid_t)process);
	return task;
}

/* `path` is NULL if it is unknown. */
static void finish_exec(struct follower *follower, struct task *task, const char *path)
{
	const struct recorder *recorder = follower->recorder;

	table_remove(&follower->execs, task->id);
	if (follower->tasks->has_begun)
		lifecycle_name_program(follower->tasks, task, path, NULL);
	else
		lifecycle_name_program(follower->tasks, task, recorder->program->module->path,
				       recorder->arguments);
}

/* Does nothing if `may_wait` and it is too early. */
static void end_leaver(struct follower *follower, struct leaver *leaver, bool may_wait)
{
	struct task *task = tasks_find(follower->tasks, leaver->task);
	pid_t process = task->process->visible_id;
	int status;

	if (!leaver->exit_time && may_wait && proc_is_running(process))
		return;
	leaver->exit_time = leaver->exit_time ?: clock_now();
	if (!exit_statuses_take(&follower->statuses, process, may_wait, &status))
		return;
	lifecycle_exit(follower->tasks, task, leaver->exit_time, 0, status);
	vec_remove(&follower->leavers, leaver);
}

static struct leaver *find_leaver(const struct follower *follower, uint32_t task)
{
	vec_each(leaver, &follower->leavers)
		if (leaver->task == task)
			return leaver;
	return NULL;
}

/* For a task whose exec has come, and of which no more will be heard. */
static void lose_sight(struct follower *follower, struct task *task)
{
	finish_exec(follower, task, NULL);
	tasks_mark_gap(follower->tasks, task,
		       "perf events may not follow it, so only its end is known");
	vec_push(&follower->leavers, { task->id });
}

/* The kernel also reports an exit in an exec that gains privileges, and takes the events away. */
static void take_exit(struct follower *follower, struct task *task, uint64_t time)
{
	if (find_leaver(follower, task->id))
		return;
	if (table_get(&follower->execs, task->id))
		lose_sight(follower, task);
	else if (lifecycle_is_last(task))
		vec_push(&follower->leavers, { task->id, time });
	else
		lifecycle_exit(follower->tasks, task, time, 0, ENDING_UNKNOWN);
}

/* After a loss the parent may be unknown. */
static void take_fork(struct follower *follower, struct task *parent, const struct side_event *fork)
{
	struct leaver *namesake = find_leaver(follower, fork->task);
	struct task *child;

	if (namesake)
		end_leaver(follower, namesake, false);
	if (tasks_find(follower->tasks, fork->task))
		return;
	child = add_task(follower, fork->task, fork->process, parent ? parent->name : "");
	tasks_begin_events(follower->tasks, child, fork->event.time, (pid_t)fork->parent);
	if (parent)
		lifecycle_fork(follower->tasks, parent, child, fork->event.time);
	else
		lifecycle_find(follower->tasks, child, 0);
}

/* A thread that execs gets the id of the first, whose exit has been reported. Its own is not. */
static struct task *take_over_id(struct follower *follower, const struct side_event *exec,
				 const char *name)
{
	struct task *former = NULL, *task;

	table_each(slot, &follower->tasks->by_id)
		if (((struct task *)slot->value)->process->id == exec->process)
			former = slot->value;
	task = add_task(follower, exec->task, exec->process, name);
	tasks_begin_events(follower->tasks, task, exec->event.time, 0);
	if (former)
		lifecycle_exit(follower->tasks, former, exec->event.time, 0, ENDING_BY_EXEC);
	return task;
}

/* The first file that an exec maps as code is the program. */
static void take_mapping(struct follower *follower, struct task *task,
			 const struct side_event *mapping)
{
	if (mapping->path[0] != '/' || mapping->path[1] == '/') /* [vdso], //anon and the like */
		return;
	task_input(task, INPUT_TIME, mapping->event.time);
	if (table_get(&follower->execs, task->id))
		finish_exec(follower, task, mapping->path);
	else
		lifecycle_add_library(follower->tasks, task, mapping->path, mapping->ip);
}

static void take_change(struct follower *follower, const struct side_event *side)
{
	uint32_t actor = side->kind == SIDE_FORK ? side->parent : side->task;
	struct task *task = tasks_find(follower->tasks, actor);
	const char *name = side->event.kind == EVENT_TASK_NAME ?
				   follower->recorder->catalog.texts.items[side->event.value] :
				   NULL;

	if ((side->kind == SIDE_FORK || name) && table_get(&follower->execs, actor))
		finish_exec(follower, task, NULL); /* the program's mapping was lost */
	if (!task && side->kind == SIDE_EXEC)
		task = take_over_id(follower, side, name);
	if (side->kind == SIDE_FORK)
		take_fork(follower, task, side);
	else if (task && side->kind == SIDE_EXIT)
		take_exit(follower, task, side->event.time);
	else if (task && side->kind == SIDE_MAPPING)
		take_mapping(follower, task, side);
	else if (task && name)
		lifecycle_rename(task, side->event.time, name, side->kind == SIDE_EXEC);
	if (side->kind == SIDE_EXEC)
		table_put(&follower->execs, task->id, task);
}

static void take_changes(struct follower *follower)
{
	uint64_t watermark = clock_now();

	perf_tasks_read(&follower->perf);
	for (struct side_event side; perf_tasks_take(&follower->perf, watermark, &side);) {
		recorder_take_sources(follower->recorder, side.event.time);
		take_change(follower, &side);
		side_event_free(&side);
	}
	recorder_take_sources(follower->recorder, watermark);
}

/* Where perf events are forbidden. */
static void begin_unfollowed(struct follower *follower)
{
	const struct recorder *recorder = follower->recorder;
	struct task *task = add_task(follower, recorder->launch.pid, recorder->launch.pid,
				     text_file_name(recorder->path));

	tasks_begin_events(follower->tasks, task, clock_now(), 0);
	lose_sight(follower, task);
}

/* After a loss, an exit may never be heard of. A thread that execs loses its id, but lives. */
static void end_vanished(struct follower *follower)
{
	index_vec gone = { 0 };

	table_each(slot, &follower->tasks->by_id)
		if (proc_is_gone(((struct task *)slot->value)->process->id))
			vec_push(&gone, slot->key);
	follower->checked = clock_now();
	take_changes(follower);
	vec_each(id, &gone)
		take_change(follower, &(struct side_event){ { follower->checked },
							    .task = *id,
							    .kind = SIDE_EXIT });
	vec_free(&gone);
}

static bool work(void *engine, bool idle __attribute__((unused)))
{
	struct follower *follower = engine;
	struct recorder *recorder = follower->recorder;
	bool starts;

	recorder_wait(recorder, -1, follower->is_for_lifecycle ? LIFECYCLE_PERIOD : READ_PERIOD);
	starts = !recorder->tasks.started && !recorder->target.kind &&
		 launch_has_succeeded(&recorder->launch);
	recorder->tasks.started |= starts;
	if (!recorder->tasks.started)
		return true;
	take_changes(follower);
	if (starts && !recorder->catalog.tasks.count)
		begin_unfollowed(follower);
	if (clock_now() - follower->checked > CHECK_PERIOD)
		end_vanished(follower);
	for (size_t i = follower->leavers.count; i--;)
		end_leaver(follower, &follower->leavers.items[i], true);
	return true;
}

static int create(struct recorder *recorder, void **engine)
{
	const struct selection *selection = recorder->binaries.selection;
	struct follower *follower = *engine = allocate(struct follower);

	*follower = (struct follower){ recorder,
				       &recorder->tasks,
				       { &recorder->catalog, .with_mappings = true },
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
	recorder->tasks.has_calls = true; /* so that their absence is not remarked on */
	return relay_start_sentinel(&recorder->relay);
}

static int attach(struct follower *follower, uint32_t process, uint32_t thread)
{
	uint64_t now = clock_now();
	char *name;

	if (!perf_tasks_follow(&follower->perf, (pid_t)thread, false))
		return proc_is_gone(thread) ? 0 : fail(EACCES, REFUSED);
	name = proc_name((pid_t)thread);
	lifecycle_attach(follower->tasks, add_task(follower, thread, process, name ?: ""), now);
	free(name);
	follower->tasks->started = true;
	return sources_follow(&follower->tasks->sources, (pid_t)thread, false);
}

/* All threads are listed first, or one that inherits its events would get them twice. */
static int adopt(void *engine)
{
	struct follower *follower = engine;
	struct recorder *recorder = follower->recorder;
	const struct target *target = &recorder->target;
	index_vec threads;
	int status = 0;

	catalog_add_image(&recorder->catalog, clock_now(),
			  target->kind ? target->id : (uint32_t)recorder->launch.pid,
			  recorder->program->module->path);
	if (!target->kind && !perf_tasks_follow(&follower->perf, recorder->launch.pid, true)) {
		if (!follower->is_for_lifecycle)
			return fail(EACCES, REFUSED);
		tasks_warn(follower->tasks, REFUSED);
	}
	if (!target->kind)
		return 0;
	target_mention_children(target);
	threads = proc_threads((pid_t)target->id);
	vec_each(thread, &threads)
		status = status ?: attach(follower, target->id, *thread);
	vec_free(&threads);
	if (!status && follower->tasks->started)
		notice("watching %s", target->description);
	return status;
}

static bool has_tasks(void *engine)
{
	const struct follower *follower = engine;

	return follower->tasks->by_id.count || merge_count(&follower->perf.queue);
}

static void stop(void *engine)
{
	struct follower *follower = engine;

	work(follower, true);
	for (size_t i = follower->leavers.count; i--;)
		if (follower->leavers.items[i].exit_time)
			end_leaver(follower, &follower->leavers.items[i], false);
	if (follower->perf.rings.lost)
		tasks_warn(follower->tasks,
			   "%" PRIu64 " records of tasks were lost, so whole tasks may be missing",
			   follower->perf.rings.lost);
}

static void destroy(void *engine)
{
	struct follower *follower = engine;

	perf_tasks_close(&follower->perf);
	exit_statuses_free(&follower->statuses);
	vec_free(&follower->leavers);
	table_clear(&follower->execs, NULL);
	free(follower);
}

static const struct instrumenter nothing;

const struct engine_type perf_engine = { &nothing, create, adopt, work, has_tasks, stop, destroy };

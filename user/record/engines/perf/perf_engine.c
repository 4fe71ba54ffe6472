/*
 * --lifecycle-only for a program that neither BPF nor the runtime can follow. Perf records tell any
 * user of births, execs, mapped code and exits, and the program is never touched or held.
 */
#include <inttypes.h>
#include <stdio.h>

#include "user/base/clock.h"
#include "user/base/text.h"
#include "user/record/engines/engine.h"
#include "user/record/engines/mcount/streams.h"
#include "user/record/host/perf_rings.h"
#include "user/record/host/signal_sentinel.h"

#define RING_SIZE (512 << 10)

/* An exit status can be learnt only of a process that is noticed before it has been reaped. */
#define READ_PERIOD MILLISECOND
#define CHECK_PERIOD (200 * MILLISECOND)

struct task_change {
	uint64_t time;
	uint32_t type; /* PERF_RECORD_* */
	uint32_t process, task, parent;
	bool is_exec;
	uint64_t address;
	char *text; /* a task's name, or a file's path */
};

/* A process of which no more records will come. */
struct leaver {
	uint32_t task;
	uint64_t exit_time; /* 0 while it runs on */
};

struct follower {
	struct recorder *recorder;
	struct tasks *tasks;
	struct perf_rings rings;
	struct endings endings;
	struct signal_sentinel sentinel;
	VEC(struct task_change) changes;
	VEC(struct leaver) leavers;
	struct table execs; /* by process: the task, until its new program has been mapped */
	uint64_t checked;
};

static void parse(void *context, const struct perf_event_header *header, struct scanner body)
{
	struct follower *follower = context;
	struct task_change change = { .type = header->type };

	if (scan_left(&body) < sizeof(change.time))
		return;
	memcpy(&change.time, body.end - sizeof(change.time), sizeof(change.time));
	change.process = scan_fixed(&body, 4);
	change.task = scan_fixed(&body, 4);
	if (header->type == PERF_RECORD_FORK || header->type == PERF_RECORD_EXIT) {
		change.task = scan_fixed(&body, 4); /* it follows the parent's process */
		change.parent = scan_fixed(&body, 4);
	} else if (header->type == PERF_RECORD_MMAP) {
		change.address = scan_fixed(&body, 8);
		scan_fixed(&body, 8); /* the size */
		scan_fixed(&body, 8); /* the offset */
		change.text = text_copy(scan_text(&body));
	} else if (header->type == PERF_RECORD_COMM) {
		change.is_exec = header->misc & PERF_RECORD_MISC_COMM_EXEC;
		change.text = text_copy(scan_text(&body));
	} else {
		return;
	}
	vec_push(&follower->changes, change);
}

static struct task *add_task(struct follower *follower, const struct task_change *change,
			     const char *name)
{
	struct task *task =
		tasks_add(follower->tasks, change->task, change->process, (pid_t)change->task);

	snprintf(task->name, sizeof(task->name), "%s", name);
	tasks_begin_events(follower->tasks, task, change->time, (pid_t)change->parent, task->name);
	if (change->task == change->process)
		endings_watch(&follower->endings, (pid_t)change->process);
	return task;
}

/* `path` is NULL if it is unknown. */
static void finish_exec(struct follower *follower, struct task *task, const char *path)
{
	struct lifecycle *lifecycle = &follower->tasks->lifecycle;
	const struct recorder *recorder = follower->recorder;

	table_remove(&follower->execs, task->id);
	if (lifecycle->has_begun)
		lifecycle_exec_of(lifecycle, task, task->name, path, NULL);
	else
		lifecycle_exec_of(lifecycle, task, task->name, recorder->program->module->path,
				  recorder->arguments);
}

static void end_task(struct follower *follower, struct task *task, uint64_t time, int status)
{
	task_exit(task, time);
	lifecycle_end(&follower->tasks->lifecycle, task, status);
	tasks_remove(follower->tasks, task);
}

/* Returns false if `may_wait` and it is too early. */
static bool end_leaver(struct follower *follower, struct leaver *leaver, bool may_wait)
{
	struct task *task = tasks_find(follower->tasks, leaver->task);
	pid_t process = task->process->visible_id;
	int status;

	if (!leaver->exit_time && may_wait && streams_is_running(process))
		return false;
	leaver->exit_time = leaver->exit_time ?: clock_now();
	if (!endings_take(&follower->endings, process, may_wait, &status))
		return false;
	end_task(follower, task, leaver->exit_time, status);
	vec_remove(&follower->leavers, leaver);
	return true;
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
	else if (lifecycle_is_last(&follower->tasks->lifecycle, task))
		vec_push(&follower->leavers, { task->id, time });
	else
		end_task(follower, task, time, ENDING_UNKNOWN);
}

static void take_birth(struct follower *follower, const struct task_change *birth)
{
	struct lifecycle *lifecycle = &follower->tasks->lifecycle;
	struct task *parent = tasks_find(follower->tasks, birth->parent);
	struct leaver *namesake = find_leaver(follower, birth->task);

	if (namesake)
		end_leaver(follower, namesake, false);
	if (!parent || tasks_find(follower->tasks, birth->task))
		return;
	lifecycle_begin(lifecycle, add_task(follower, birth, parent->name), parent->visible_id,
			parent->process->visible_id);
	if (birth->task != birth->process)
		return;
	task_advance(parent, birth->time);
	lifecycle_emit(parent, lifecycle_describe_fork(lifecycle, (pid_t)birth->task));
}

/* A thread that execs gets the id of the first, whose exit has been reported. Its own is not. */
static struct task *take_over_id(struct follower *follower, const struct task_change *exec)
{
	struct task *former = NULL, *task;

	table_each(slot, &follower->tasks->by_id)
		if (((struct task *)slot->value)->process->id == exec->process)
			former = slot->value;
	task = add_task(follower, exec, exec->text);
	if (former)
		end_task(follower, former, exec->time, ENDING_BY_EXEC);
	return task;
}

static void take_name(struct follower *follower, struct task *task,
		      const struct task_change *change)
{
	task_advance(task, change->time);
	snprintf(task->name, sizeof(task->name), "%s", change->text);
	task_emit(task, (struct event){ .kind = EVENT_TASK_NAME,
					.hidden = change->is_exec,
					.value = catalog_add_text(&follower->recorder->catalog,
								  change->text) });
	if (change->is_exec)
		table_put(&follower->execs, task->id, task);
}

/* The first file that an exec maps as code is the program. */
static void take_mapping(struct follower *follower, struct task *task,
			 const struct task_change *mapping)
{
	char *mark = strstr(mapping->text, " (deleted)");

	if (mapping->text[0] != '/' || mapping->text[1] == '/') /* [vdso], //anon and the like */
		return;
	if (mark)
		*mark = 0;
	task_advance(task, mapping->time);
	if (table_get(&follower->execs, task->id))
		finish_exec(follower, task, mapping->text);
	else
		lifecycle_add_library(&follower->tasks->lifecycle, task, mapping->text,
				      mapping->address);
}

static void take_change(struct follower *follower, const struct task_change *change)
{
	uint32_t actor = change->type == PERF_RECORD_FORK ? change->parent : change->task;
	struct task *task = tasks_find(follower->tasks, actor);

	/* The program's mapping was lost. */
	if ((change->type == PERF_RECORD_FORK || change->type == PERF_RECORD_COMM) &&
	    table_get(&follower->execs, actor))
		finish_exec(follower, task, NULL);
	if (!task && change->is_exec)
		task = take_over_id(follower, change);
	if (!task)
		return;
	if (change->type == PERF_RECORD_FORK)
		take_birth(follower, change);
	else if (change->type == PERF_RECORD_EXIT)
		take_exit(follower, task, change->time);
	else if (change->type == PERF_RECORD_MMAP)
		take_mapping(follower, task, change);
	else
		take_name(follower, task, change);
}

/* The rings are read one by one, so only what came before all that is complete. */
static void take_changes(struct follower *follower)
{
	uint64_t cutoff = clock_now();
	size_t count;

	perf_rings_read(&follower->rings, parse, follower);
	vec_sort_by_key(&follower->changes);
	count = vec_rank(&follower->changes, cutoff);
	for (size_t i = 0; i < count; i++) {
		take_change(follower, &follower->changes.items[i]);
		free(follower->changes.items[i].text);
	}
	follower->changes.count -= count;
	if (count)
		memmove(follower->changes.items, follower->changes.items + count,
			follower->changes.count * sizeof(*follower->changes.items));
}

/* Where perf events are forbidden. */
static void begin_unfollowed(struct follower *follower)
{
	const struct recorder *recorder = follower->recorder;
	struct task_change exec = { clock_now(), .process = recorder->launch.pid,
				    .task = recorder->launch.pid };

	lose_sight(follower, add_task(follower, &exec, text_file_name(recorder->path)));
}

/* After a loss, an exit may never be heard of. A thread that execs loses its id, but lives. */
static void end_vanished(struct follower *follower)
{
	index_vec gone = { 0 };

	table_each(slot, &follower->tasks->by_id)
		if (streams_is_gone(((struct task *)slot->value)->process->id))
			vec_push(&gone, slot->key);
	follower->checked = clock_now();
	take_changes(follower);
	vec_each(id, &gone)
		take_change(follower, &(struct task_change){ follower->checked, PERF_RECORD_EXIT,
							     .task = *id });
	vec_free(&gone);
}

static bool work(void *engine, bool idle __attribute__((unused)))
{
	struct follower *follower = engine;
	struct recorder *recorder = follower->recorder;
	bool starts;

	recorder_wait(recorder, -1, READ_PERIOD);
	starts = !recorder->tasks.started && launch_has_succeeded(&recorder->launch);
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
	struct follower *follower = *engine = allocate(struct follower);
	int status;

	*follower = (struct follower){ recorder, &recorder->tasks, { RING_SIZE } };
	follower->endings.child = &recorder->child;
	catalog_add_fact(&recorder->catalog, "lifecycle",
			 "from perf records alone; handled signals are unknown, "
			 "and so are unloads and the arguments of later execs");
	status = signal_sentinel_start(&follower->sentinel);
	relay_use_sentinel(&recorder->relay, &follower->sentinel);
	return status;
}

static int adopt(void *engine)
{
	struct follower *follower = engine;
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.mmap = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
	};

	if (perf_rings_add(&follower->rings, attributes, follower->recorder->launch.pid, true))
		tasks_warn(follower->tasks,
			   "cannot open perf events: that needs kernel.perf_event_paranoid at 2 "
			   "or less, or sudo");
	return 0;
}

static bool has_tasks(void *engine)
{
	const struct follower *follower = engine;

	return follower->tasks->by_id.count || follower->changes.count;
}

static void stop(void *engine)
{
	struct follower *follower = engine;

	work(follower, true);
	for (size_t i = follower->leavers.count; i--;)
		if (follower->leavers.items[i].exit_time)
			end_leaver(follower, &follower->leavers.items[i], false);
	if (follower->rings.lost)
		tasks_warn(follower->tasks,
			   "%" PRIu64 " perf records were lost, so whole tasks may be missing",
			   follower->rings.lost);
}

static void destroy(void *engine)
{
	struct follower *follower = engine;

	perf_rings_close(&follower->rings);
	endings_free(&follower->endings);
	signal_sentinel_stop(&follower->sentinel);
	vec_each(change, &follower->changes)
		free(change->text);
	vec_free(&follower->changes);
	vec_free(&follower->leavers);
	table_clear(&follower->execs, NULL);
	free(follower);
}

const struct engine_type perf_engine = { create, adopt, work, has_tasks, stop, destroy };

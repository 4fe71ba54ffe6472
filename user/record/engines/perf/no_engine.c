/* --engine=none: nothing is probed or patched. Perf records say which tasks there are. */
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/record/engines/engine.h"
#include "user/record/engines/mcount/streams.h"
#include "user/record/host/signal_sentinel.h"
#include "user/record/sources/scheduler/perf_tasks.h"

#define READ_PERIOD (5 * MILLISECOND)
#define CHECK_PERIOD (200 * MILLISECOND)

struct bystander {
	struct recorder *recorder;
	struct tasks *tasks;
	struct switches switches;
	struct signal_sentinel sentinel;
	notice_vec changes;
	uint64_t checked;
	struct table names; /* by task: a text, plus 1 */
};

static int create(struct recorder *recorder, void **engine)
{
	struct bystander *bystander = *engine = allocate(struct bystander);
	int status;

	*bystander = (struct bystander){ recorder, &recorder->tasks };
	catalog_add_fact(&recorder->catalog, "empty", "--engine=none records no calls; see %s",
			 recorder->binaries.selection->events.sample_rate ?
				 "`uktrace report --samples`" :
				 "`uktrace replay --event-full`");
	recorder->tasks.has_calls = true; /* so that their absence is not remarked on */
	status = signal_sentinel_start(&bystander->sentinel);
	relay_use_sentinel(&recorder->relay, &bystander->sentinel);
	return status;
}

static struct task *begin(struct bystander *bystander, const struct task_notice *notice)
{
	struct catalog *catalog = &bystander->recorder->catalog;
	void *name = table_get(&bystander->names, notice->parent ?: notice->task);
	struct task *task =
		tasks_add(bystander->tasks, notice->task, notice->process, (pid_t)notice->task);

	if (name)
		table_put(&bystander->names, notice->task, name);
	if (!catalog->tasks.count)
		catalog_add_image(catalog, notice->event.time, notice->process,
				  bystander->recorder->program->module->path);
	tasks_begin_events(bystander->tasks, task, notice->event.time, (pid_t)notice->parent,
			   name ? catalog->texts.items[(uintptr_t)name - 1] : "");
	return task;
}

static int fail_to_follow(void)
{
	return fail(
		EACCES,
		"cannot open perf events: that needs kernel.perf_event_paranoid at 2 or less, or sudo");
}

/* All are listed before any is followed, or one that inherits its events would get them twice. */
static index_vec list_threads(pid_t process)
{
	char *path = text_format("/proc/%d/task", process);
	DIR *folder = opendir(path);
	index_vec threads = { 0 };

	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (entry->d_name[0] != '.')
			vec_push(&threads, strtoul(entry->d_name, NULL, 10));
	if (folder)
		closedir(folder);
	free(path);
	return threads;
}

static int adopt_thread(struct bystander *bystander, uint32_t process, uint32_t thread)
{
	struct task_notice birth = { { clock_now() }, .task = thread, .process = process };
	char *name;
	uintptr_t text;

	if (!switches_follow(&bystander->switches, (pid_t)thread, false, false))
		return streams_is_gone(thread) ? 0 : fail_to_follow();
	name = file_text("/proc/%u/comm", thread) ?: text_copy("");
	name[strcspn(name, "\n")] = 0;
	text = catalog_add_text(&bystander->recorder->catalog, name);
	free(name);
	table_put(&bystander->names, thread, (void *)(text + 1));
	begin(bystander, &birth);
	bystander->tasks->started = true;
	return sources_follow(&bystander->tasks->sources, (pid_t)thread, false);
}

static int adopt(void *engine)
{
	struct bystander *bystander = engine;
	const struct recorder *recorder = bystander->recorder;
	index_vec threads;
	int status = 0;

	if (!recorder->target.kind)
		return switches_follow(&bystander->switches, recorder->launch.pid, true, false) ?
			       0 :
			       fail_to_follow();
	target_mention_children(&recorder->target);
	threads = list_threads((pid_t)recorder->target.id);
	vec_each(thread, &threads)
		status = status ?: adopt_thread(bystander, recorder->target.id, *thread);
	vec_free(&threads);
	if (!status && bystander->tasks->started)
		notice("watching %s", recorder->target.description);
	return status;
}

static void end(struct bystander *bystander, struct task *task, uint64_t time)
{
	table_remove(&bystander->names, task->id);
	task_exit(task, time);
	tasks_remove(bystander->tasks, task);
}

/* The program begins with the new name of its exec, and so does a thread that execs. */
static void take_change(struct bystander *bystander, const struct task_notice *notice)
{
	struct task *task = tasks_find(bystander->tasks, notice->task);

	if (notice->kind == NOTICE_EVENT)
		table_put(&bystander->names, notice->task, (void *)(notice->event.value + 1));
	if (task && notice->kind == NOTICE_EXIT)
		end(bystander, task, notice->event.time);
	else if (task)
		notice_apply(notice, task);
	else if (notice->kind == NOTICE_BIRTH || notice->event.hidden)
		begin(bystander, notice);
}

static void take_sources(struct bystander *bystander, uint64_t until)
{
	for (const struct task_notice *notice;
	     (notice = sources_next(&bystander->tasks->sources, until));) {
		struct task *task = tasks_find(bystander->tasks, notice->task);

		if (task)
			notice_apply(notice, task);
	}
}

static void take_all(struct bystander *bystander)
{
	uint64_t now = clock_now();
	size_t taken = 0;

	switches_read(&bystander->switches, &bystander->recorder->catalog, &bystander->changes);
	sources_read(&bystander->tasks->sources);
	vec_each(change, &bystander->changes) {
		if (change->event.time > now)
			break;
		take_sources(bystander, change->event.time);
		take_change(bystander, change);
		taken++;
	}
	take_sources(bystander, now);
	notices_drop(&bystander->changes, taken);
}

/* After a loss, a task's exit may never be heard of. */
static void end_vanished(struct bystander *bystander)
{
	index_vec gone = streams_list_gone(&bystander->tasks->by_id);

	bystander->checked = clock_now();
	take_all(bystander);
	vec_each(id, &gone) {
		struct task *task = tasks_find(bystander->tasks, *id);

		if (task)
			end(bystander, task, task->time);
	}
	vec_free(&gone);
}

static bool work(void *engine, bool idle __attribute__((unused)))
{
	struct bystander *bystander = engine;
	struct recorder *recorder = bystander->recorder;

	recorder_wait(recorder, -1, READ_PERIOD);
	if (!recorder->tasks.started && !recorder->target.kind)
		recorder->tasks.started = launch_has_succeeded(&recorder->launch);
	if (clock_now() - bystander->checked > CHECK_PERIOD)
		end_vanished(bystander);
	else
		take_all(bystander);
	return true;
}

static bool has_tasks(void *engine)
{
	const struct bystander *bystander = engine;

	return bystander->tasks->by_id.count || bystander->changes.count;
}

static void stop(void *engine)
{
	struct bystander *bystander = engine;

	take_all(bystander);
	if (bystander->switches.rings.lost)
		tasks_warn(bystander->tasks,
			   "%" PRIu64 " records of tasks were lost, so whole tasks may be missing",
			   bystander->switches.rings.lost);
}

static void destroy(void *engine)
{
	struct bystander *bystander = engine;

	switches_close(&bystander->switches);
	signal_sentinel_stop(&bystander->sentinel);
	notices_free(&bystander->changes);
	table_clear(&bystander->names, NULL);
	free(bystander);
}

const struct engine_type no_engine = { create, adopt, work, has_tasks, stop, destroy };

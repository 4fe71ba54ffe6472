#include "user/record/tasks/lifecycle.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "user/base/clock.h"
#include "user/base/text.h"
#include "user/record/host/exit_statuses.h"
#include "user/record/host/proc.h"

/* Makes an event of the facts that have been added. */
static struct event finish(struct tasks *tasks, enum lifecycle_kind kind, uint64_t time)
{
	return (struct event){ time, .values = lifecycle_finish(&tasks->facts, kind),
			       .topic = TOPIC_LIFECYCLE, .kind = EVENT_TOPIC_INSTANT };
}

static void emit(struct tasks *tasks, struct task *task, enum lifecycle_kind kind)
{
	task_input(task, INPUT_MARK, .event = finish(tasks, kind, 0));
}

/* For what happens amid a task's calls. A time of 0 means now. */
static void emit_at(struct tasks *tasks, struct task *task, enum lifecycle_kind kind, uint64_t time)
{
	if (tasks->put_later)
		tasks->put_later(tasks->context,
				 &(struct side_event){ finish(tasks, kind, time ?: clock_now()),
						       .task = task->id });
	else
		task_input(task, INPUT_MARK, time, .event = finish(tasks, kind, 0));
}

static void add_signal(struct lifecycle_facts *facts, int signal)
{
	char name[16];

	if (sigabbrev_np(signal))
		snprintf(name, sizeof(name), "SIG%s", sigabbrev_np(signal));
	else
		snprintf(name, sizeof(name), "SIG%d", signal);
	lifecycle_add_text(facts, "signal", name);
	lifecycle_add_number(facts, "number", signal);
}

static void keep_library(region_vec *libraries, struct region region)
{
	region.path = text_copy(region.path);
	vec_push(libraries, region);
}

static bool has_file(const region_vec *regions, const struct region *wanted)
{
	vec_each(region, regions)
		if (region->inode == wanted->inode && !strcmp(region->path, wanted->path))
			return true;
	return false;
}

static void report_library(struct tasks *tasks, struct task *task, const struct region *library,
			   enum lifecycle_kind kind)
{
	lifecycle_add_text(&tasks->facts, "path", library->path);
	lifecycle_add_address(&tasks->facts, "address", library->start);
	emit_at(tasks, task, kind, 0);
}

static void see_libraries(struct tasks *tasks, struct task *task)
{
	region_vec *libraries = &task->process->life.libraries, regions, now = { 0 };
	char *program = task->has_begun ? proc_program(task->visible_id) : NULL;

	if (!program)
		return;
	regions = memory_map_read(task->visible_id);
	vec_each(region, &regions)
		if (region->inode && strcmp(region->path, program) != 0 &&
		    !has_file(&now, region) &&
		    !space_is_runtime(&task->process->space, region->start))
			keep_library(&now, *region);
	if (regions.count) {
		vec_each(library, libraries)
			if (!has_file(&now, library))
				report_library(tasks, task, library, LIFECYCLE_LIBRARY_UNLOAD);
		vec_each(library, &now)
			if (!has_file(libraries, library))
				report_library(tasks, task, library, LIFECYCLE_LIBRARY_LOAD);
		memory_map_free(libraries);
		*libraries = now;
	}
	memory_map_free(&regions);
	free(program);
}

void lifecycle_scan(struct tasks *tasks, struct task *task)
{
	tasks_mark_failure(tasks, task,
			   process_scan(task->process, task->visible_id, task->track.time));
	sources_see_code(&tasks->sources, task->process);
	see_libraries(tasks, task);
}

void lifecycle_add_library(struct tasks *tasks, struct task *task, const char *path,
			   uint64_t address)
{
	struct process *process = task->process;
	struct region library = { address, .path = (char *)path };

	if (!task->has_begun || (process->life.path && !strcmp(path, process->life.path)) ||
	    has_file(&process->life.libraries, &library))
		return;
	report_library(tasks, task, &library, LIFECYCLE_LIBRARY_LOAD);
	keep_library(&process->life.libraries, library);
}

/* Counts a task as one of its process's. Returns whether it is the first. */
static bool join(struct task *task)
{
	bool is_new = !task->process->life.has_begun;

	task->process->life.tasks += !task->has_begun;
	task->process->life.has_begun = task->has_begun = true;
	return is_new;
}

/* Takes over the path, which may be NULL. */
static void set_program(struct process *process, char *path)
{
	memory_map_free(&process->life.libraries);
	free(process->life.path);
	process->life.path = path;
}

static void begin_process(struct tasks *tasks, struct task *task, const char *how, pid_t parent)
{
	tasks->has_begun = true;
	lifecycle_add_text(&tasks->facts, "how", how);
	if (parent)
		lifecycle_add_number(&tasks->facts, "parent", parent);
	if (task->process->life.path)
		lifecycle_add_text(&tasks->facts, "path", task->process->life.path);
	emit(tasks, task, LIFECYCLE_PROCESS_BEGIN);
}

static void begin_thread(struct tasks *tasks, struct task *task, pid_t creator)
{
	if (task->visible_id == task->process->visible_id)
		return;
	if (creator)
		lifecycle_add_number(&tasks->facts, "creator", creator);
	emit(tasks, task, LIFECYCLE_THREAD_BEGIN);
}

/* `original` is the parent's process, or NULL. */
static void begin_child(struct tasks *tasks, struct task *task, pid_t creator, pid_t parent,
			const struct process *original)
{
	if (task->has_begun)
		return;
	if (join(task)) {
		if (original && original->life.path)
			set_program(task->process, text_copy(original->life.path));
		for (size_t i = 0; original && i < original->life.libraries.count; i++)
			keep_library(&task->process->life.libraries,
				     original->life.libraries.items[i]);
		begin_process(tasks, task, "fork", parent);
	}
	begin_thread(tasks, task, creator);
}

void lifecycle_fork(struct tasks *tasks, struct task *parent, struct task *child, uint64_t time)
{
	if (!task_is_traced(parent))
		return;
	if (!task_is_traced(child))
		tasks_begin_events(tasks, child, time, parent->visible_id);
	begin_child(tasks, child, parent->visible_id, parent->process->visible_id, parent->process);
	if (child->process == parent->process)
		return;
	lifecycle_add_number(&tasks->facts, "child", child->visible_id);
	emit_at(tasks, parent, LIFECYCLE_FORK, time);
}

void lifecycle_find(struct tasks *tasks, struct task *task, uint32_t parent_process)
{
	const struct process *original = table_get(&tasks->processes, parent_process);

	begin_child(tasks, task, 0, (pid_t)parent_process,
		    original == task->process ? NULL : original);
}

void lifecycle_attach(struct tasks *tasks, struct task *task, uint64_t time)
{
	tasks_begin_events(tasks, task, time, 0);
	if (join(task)) {
		set_program(task->process, proc_program(task->visible_id));
		begin_process(tasks, task, "attach", 0);
		see_libraries(tasks, task);
	}
	begin_thread(tasks, task, 0);
}

void lifecycle_inherit_frames(struct task *child, const struct task *parent)
{
	task_input(child, INPUT_FORK, .parent = &parent->track);
	vec_append(&child->python, parent->python.items, parent->python.count);
}

void lifecycle_exec(struct task *task, uint64_t time)
{
	task_input(task, INPUT_EXEC, time);
	task->python.count = 0;
	task->is_starting_python = false;
}

static void end_process(struct tasks *tasks, struct task *task, int status)
{
	static const char *const ways[] = {
		[-ENDING_UNKNOWN] = "unknown",
		[-ENDING_BY_EXEC] = "exec",
		[-ENDING_UNTRACED] = "untraced",
	};
	struct lifecycle_facts *facts = &tasks->facts;

	if (status < 0) {
		lifecycle_add_text(facts, "how", ways[-status]);
	} else if (WIFEXITED(status)) {
		lifecycle_add_text(facts, "how", "exit");
		lifecycle_add_number(facts, "status", WEXITSTATUS(status));
	} else {
		lifecycle_add_text(facts, "how", "signal");
		add_signal(facts, WTERMSIG(status));
		if (WCOREDUMP(status))
			lifecycle_add_number(facts, "core", 1);
	}
	emit(tasks, task, LIFECYCLE_PROCESS_END);
}

/* Takes over the path, which may be NULL, and the words. */
static void begin_program(struct tasks *tasks, struct task *task, char *path, byte_vec words)
{
	if (!join(task))
		end_process(tasks, task, ENDING_BY_EXEC);
	set_program(task->process, path);
	if (path) {
		lifecycle_add_text(&tasks->facts, "path", path);
		lifecycle_add_words(&tasks->facts, "argv", &words);
	} else if (*task->name) {
		lifecycle_add_text(&tasks->facts, "comm", task->name);
	}
	emit(tasks, task, LIFECYCLE_EXEC);
	begin_process(tasks, task, tasks->has_begun ? "exec" : "launch", 0);
	vec_free(&words);
}

void lifecycle_see_program(struct tasks *tasks, struct task *task, bool is_held)
{
	char *path = is_held ? proc_program(task->visible_id) : NULL;

	begin_program(tasks, task, path,
		      path ? proc_words(task->visible_id, "cmdline") : (byte_vec){ 0 });
}

void lifecycle_name_program(struct tasks *tasks, struct task *task, const char *path,
			    char **arguments)
{
	byte_vec words = { 0 };

	for (; arguments && *arguments; arguments++)
		vec_append(&words, *arguments, strlen(*arguments) + 1);
	begin_program(tasks, task, path ? text_copy(path) : NULL, words);
}

void lifecycle_rename(struct task *task, uint64_t time, const char *name, bool is_hidden)
{
	struct event event = { .kind = EVENT_TASK_NAME, .hidden = is_hidden };

	if (task_is_traced(task))
		event.value = catalog_add_text(task->process->binaries->catalog, name);
	if (name != task->name)
		task_set_name(task, name);
	task_input(task, INPUT_MARK, time, .event = event);
}

static void describe_delivery(struct tasks *tasks, int signal, bool is_handled)
{
	add_signal(&tasks->facts, signal);
	lifecycle_add_text(&tasks->facts, "how", is_handled ? "handler" : "default");
}

/* The kernel ends the other threads of a process by a SIGKILL of its own. */
void lifecycle_signal(struct tasks *tasks, struct task *task, uint64_t time, int signal,
		      bool is_handled)
{
	if (!task->has_begun ||
	    (!is_handled && (signal == SIGCHLD || signal == SIGURG || signal == SIGWINCH ||
			     signal == SIGCONT || signal == SIGKILL)))
		return;
	if (!is_handled)
		task->process->life.last_signal = signal;
	describe_delivery(tasks, signal, is_handled);
	emit_at(tasks, task, LIFECYCLE_SIGNAL, time);
}

static void end_task(struct tasks *tasks, struct task *task, int status)
{
	struct process *process = task->process;
	bool is_last = lifecycle_is_last(task);

	if (!task->has_begun)
		return;
	task->has_begun = false;
	if (status == ENDING_UNTRACED)
		task_input(task, INPUT_TIME, clock_now());
	if (is_last && process->life.last_end >= task->track.time)
		task_input(task, INPUT_TIME, process->life.last_end + 1);
	process->life.last_end = MAX(task->track.time, process->life.last_end);
	/* Most fatal signals end a process without a delivery that could be reported. */
	if (is_last && status >= 0 && WIFSIGNALED(status) &&
	    WTERMSIG(status) != process->life.last_signal) {
		describe_delivery(tasks, WTERMSIG(status), false);
		emit(tasks, task, LIFECYCLE_SIGNAL);
	}
	if (task->visible_id != process->visible_id) {
		if (status == ENDING_UNTRACED)
			lifecycle_add_text(&tasks->facts, "how", "untraced");
		emit(tasks, task, LIFECYCLE_THREAD_END);
	}
	if (--process->life.tasks || status == ENDING_BY_EXEC)
		return;
	end_process(tasks, task, status);
	set_program(process, NULL);
	memset(&process->life, 0, sizeof(process->life));
}

void lifecycle_become_leader(struct tasks *tasks, struct task *task, uint32_t id, uint64_t time)
{
	bool is_traced = task_is_traced(task);
	pid_t former = task->visible_id;

	end_task(tasks, task, ENDING_BY_EXEC);
	tasks_end_events(tasks, task);
	table_remove(&tasks->by_id, task->id);
	task->id = id;
	task->visible_id = task->process->visible_id;
	table_put(&tasks->by_id, id, task);
	if (is_traced)
		tasks_begin_events(tasks, task, time, former);
}

void lifecycle_exit(struct tasks *tasks, struct task *task, uint64_t time, uint64_t sp, int status)
{
	if (status != ENDING_UNTRACED)
		task_input(task, INPUT_EXIT, time, sp);
	end_task(tasks, task, status);
	tasks_remove(tasks, task);
}

void lifecycle_end_all(struct tasks *tasks)
{
	VEC(struct task *) left = { 0 };

	table_each(slot, &tasks->by_id)
		vec_push(&left, slot->value);
	vec_each(task, &left)
		lifecycle_exit(tasks, *task, 0, 0, ENDING_UNTRACED);
	vec_free(&left);
	lifecycle_facts_free(&tasks->facts);
	table_clear(&tasks->by_id, NULL);
	table_clear(&tasks->processes, NULL);
	table_clear(&tasks->by_visible_id, NULL);
	table_clear(&tasks->kernel_functions, NULL);
}

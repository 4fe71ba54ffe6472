#include "user/record/tasks/lifecycle.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "mcount-compat/abi/runtime_abi.h"
#include "user/base/clock.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/record/frames/track.h"
#include "user/record/host/memory_map.h"

struct life {
	pid_t id;
	unsigned tasks;
	uint64_t last_end; /* of its tasks so far */
	int last_signal; /* that no handler took */
	char *path; /* of its program, or NULL if that is unknown */
	region_vec libraries; /* the first stretch of code of each */
};

static void emit(struct lifecycle *lifecycle, struct task *task, enum lifecycle_kind kind)
{
	lifecycle_emit(task, lifecycle_finish(&lifecycle->facts, kind));
}

void lifecycle_emit(struct task *task, const uint8_t *values)
{
	if (values)
		task_emit(task, (struct event){ .kind = EVENT_TOPIC_INSTANT,
						.topic = TOPIC_LIFECYCLE,
						.values = values });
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

const uint8_t *lifecycle_describe_fork(struct lifecycle *lifecycle, pid_t child)
{
	lifecycle_add_number(&lifecycle->facts, "child", child);
	return lifecycle_finish(&lifecycle->facts, LIFECYCLE_FORK);
}

static const uint8_t *describe_delivery(struct lifecycle_facts *facts, int signal, bool is_handled)
{
	add_signal(facts, signal);
	lifecycle_add_text(facts, "how", is_handled ? "handler" : "default");
	return lifecycle_finish(facts, LIFECYCLE_SIGNAL);
}

/* The kernel ends the other threads of a process by a SIGKILL of its own. */
const uint8_t *lifecycle_describe_signal(struct lifecycle *lifecycle, const struct task *task,
					 int signal, bool is_handled)
{
	struct life *life = table_get(&lifecycle->members, (uintptr_t)task);

	if (!life || (!is_handled && (signal == SIGCHLD || signal == SIGURG || signal == SIGWINCH ||
				      signal == SIGCONT || signal == SIGKILL)))
		return NULL;
	life->last_signal = is_handled ? life->last_signal : signal;
	return describe_delivery(&lifecycle->facts, signal, is_handled);
}

/* Returns the task's process, and whether that is new. */
static struct life *join(struct lifecycle *lifecycle, struct task *task, bool *is_new)
{
	pid_t id = task->process->visible_id;
	struct life *life = table_get(&lifecycle->processes, id);

	*is_new = !life;
	if (!life) {
		life = duplicate(&(struct life){ id }, sizeof(*life));
		table_put(&lifecycle->processes, id, life);
	}
	life->tasks += !table_get(&lifecycle->members, (uintptr_t)task);
	table_put(&lifecycle->members, (uintptr_t)task, life);
	return life;
}

static void begin_process(struct lifecycle *lifecycle, struct task *task, const struct life *life,
			  const char *how, pid_t parent)
{
	lifecycle->has_begun = true;
	lifecycle_add_text(&lifecycle->facts, "how", how);
	if (parent)
		lifecycle_add_number(&lifecycle->facts, "parent", parent);
	if (life->path)
		lifecycle_add_text(&lifecycle->facts, "path", life->path);
	emit(lifecycle, task, LIFECYCLE_PROCESS_BEGIN);
}

static void begin_thread(struct lifecycle *lifecycle, struct task *task, pid_t creator)
{
	if (task->visible_id == task->process->visible_id)
		return;
	if (creator)
		lifecycle_add_number(&lifecycle->facts, "creator", creator);
	emit(lifecycle, task, LIFECYCLE_THREAD_BEGIN);
}

static void keep_library(region_vec *libraries, struct region region)
{
	region.path = text_copy(region.path);
	vec_push(libraries, region);
}

void lifecycle_begin(struct lifecycle *lifecycle, struct task *task, pid_t parent,
		     pid_t parent_process)
{
	const struct life *model = table_get(&lifecycle->processes, parent_process);
	struct life *life;
	bool is_new;

	if (table_get(&lifecycle->members, (uintptr_t)task))
		return;
	life = join(lifecycle, task, &is_new);
	if (is_new && model) {
		life->path = model->path ? text_copy(model->path) : NULL;
		vec_each(library, &model->libraries)
			keep_library(&life->libraries, *library);
	}
	if (is_new)
		begin_process(lifecycle, task, life, "fork", parent_process);
	begin_thread(lifecycle, task, parent);
}

/* NULL if it cannot be read. */
static char *program_of(pid_t task)
{
	char link[32], path[PATH_MAX] = "", *mark;

	snprintf(link, sizeof(link), "/proc/%d/exe", task);
	if (readlink(link, path, sizeof(path) - 1) <= 0)
		return NULL;
	mark = strstr(path, " (deleted)");
	return text_copy_part(path, mark ? (size_t)(mark - path) : strlen(path));
}

void lifecycle_attach(struct lifecycle *lifecycle, struct task *task)
{
	bool is_new;
	struct life *life = join(lifecycle, task, &is_new);

	if (is_new) {
		life->path = program_of(task->visible_id);
		begin_process(lifecycle, task, life, "attach", 0);
		lifecycle_see_libraries(lifecycle, task);
	}
	begin_thread(lifecycle, task, 0);
}

/* Empty if they cannot be read. */
static byte_vec arguments_of(pid_t task)
{
	char *path = text_format("/proc/%d/cmdline", task);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	byte_vec words = { 0 };

	if (fd >= 0 && file_read_rest(fd, &words))
		words.count = 0;
	if (fd >= 0)
		close(fd);
	free(path);
	return words;
}

static void end_process(struct lifecycle *lifecycle, struct task *task, int status)
{
	static const char *const ways[] = {
		[-ENDING_UNKNOWN] = "unknown",
		[-ENDING_BY_EXEC] = "exec",
		[-ENDING_UNTRACED] = "untraced",
	};
	struct lifecycle_facts *facts = &lifecycle->facts;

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
	emit(lifecycle, task, LIFECYCLE_PROCESS_END);
}

/* Takes over the path, which may be NULL, and the words. */
static void begin_program(struct lifecycle *lifecycle, struct task *task, const char *name,
			  char *path, byte_vec words)
{
	bool is_new;
	struct life *life = join(lifecycle, task, &is_new);

	if (!is_new)
		end_process(lifecycle, task, ENDING_BY_EXEC);
	memory_map_free(&life->libraries);
	free(life->path);
	life->path = path;
	if (path) {
		lifecycle_add_text(&lifecycle->facts, "path", path);
		lifecycle_add_words(&lifecycle->facts, "argv", &words);
	} else if (name) {
		lifecycle_add_text(&lifecycle->facts, "comm", name);
	}
	emit(lifecycle, task, LIFECYCLE_EXEC);
	begin_process(lifecycle, task, life, lifecycle->has_begun ? "exec" : "launch", 0);
	vec_free(&words);
}

void lifecycle_exec(struct lifecycle *lifecycle, struct task *task, const char *name, bool is_held)
{
	char *path = is_held ? program_of(task->visible_id) : NULL;

	begin_program(lifecycle, task, name, path,
		      path ? arguments_of(task->visible_id) : (byte_vec){ 0 });
}

void lifecycle_exec_of(struct lifecycle *lifecycle, struct task *task, const char *name,
		       const char *path, char **arguments)
{
	byte_vec words = { 0 };

	for (; arguments && *arguments; arguments++)
		vec_append(&words, *arguments, strlen(*arguments) + 1);
	begin_program(lifecycle, task, name, path ? text_copy(path) : NULL, words);
}

static bool has_file(const region_vec *regions, const struct region *wanted)
{
	vec_each(region, regions)
		if (region->inode == wanted->inode && !strcmp(region->path, wanted->path))
			return true;
	return false;
}

static void tell_of_library(struct lifecycle *lifecycle, struct task *task,
			    const struct region *library, enum lifecycle_kind kind)
{
	lifecycle_add_text(&lifecycle->facts, "path", library->path);
	lifecycle_add_address(&lifecycle->facts, "address", library->start);
	if (lifecycle->put_later)
		lifecycle->put_later(lifecycle->context, task,
				     lifecycle_finish(&lifecycle->facts, kind));
	else
		emit(lifecycle, task, kind);
}

void lifecycle_see_libraries(struct lifecycle *lifecycle, struct task *task)
{
	struct life *life = table_get(&lifecycle->members, (uintptr_t)task);
	char *program = life ? program_of(task->visible_id) : NULL;
	region_vec regions, now = { 0 };

	if (!program)
		return;
	regions = memory_map_read(task->visible_id);
	vec_each(region, &regions)
		if (region->inode && strcmp(region->path, program) != 0 &&
		    strcmp(text_file_name(region->path), RUNTIME_FILE) != 0 &&
		    !has_file(&now, region))
			keep_library(&now, *region);
	if (regions.count) {
		vec_each(library, &life->libraries)
			if (!has_file(&now, library))
				tell_of_library(lifecycle, task, library, LIFECYCLE_LIBRARY_UNLOAD);
		vec_each(library, &now)
			if (!has_file(&life->libraries, library))
				tell_of_library(lifecycle, task, library, LIFECYCLE_LIBRARY_LOAD);
		memory_map_free(&life->libraries);
		life->libraries = now;
	}
	memory_map_free(&regions);
	free(program);
}

void lifecycle_add_library(struct lifecycle *lifecycle, struct task *task, const char *path,
			   uint64_t address)
{
	struct life *life = table_get(&lifecycle->members, (uintptr_t)task);
	struct region library = { address, .path = (char *)path };

	if (!life || (life->path && !strcmp(path, life->path)) ||
	    has_file(&life->libraries, &library))
		return;
	tell_of_library(lifecycle, task, &library, LIFECYCLE_LIBRARY_LOAD);
	keep_library(&life->libraries, library);
}

static void free_life(void *context)
{
	struct life *life = context;

	memory_map_free(&life->libraries);
	free(life->path);
	free(life);
}

bool lifecycle_is_last(const struct lifecycle *lifecycle, const struct task *task)
{
	const struct life *life = table_get(&lifecycle->members, (uintptr_t)task);

	return life && life->tasks == 1;
}

void lifecycle_end(struct lifecycle *lifecycle, struct task *task, int status)
{
	struct life *life = table_get(&lifecycle->members, (uintptr_t)task);

	if (!life)
		return;
	table_remove(&lifecycle->members, (uintptr_t)task);
	if (status == ENDING_UNTRACED)
		task_advance(task, clock_now());
	if (life->tasks == 1 && life->last_end >= task->time)
		task_advance(task, life->last_end + 1);
	life->last_end = task->time > life->last_end ? task->time : life->last_end;
	/* Most signals that kill a process get no turn at being delivered. */
	if (life->tasks == 1 && status >= 0 && WIFSIGNALED(status) &&
	    WTERMSIG(status) != life->last_signal)
		lifecycle_emit(task, describe_delivery(&lifecycle->facts, WTERMSIG(status), false));
	if (task->visible_id != life->id) {
		if (status == ENDING_UNTRACED)
			lifecycle_add_text(&lifecycle->facts, "how", "untraced");
		emit(lifecycle, task, LIFECYCLE_THREAD_END);
	}
	if (--life->tasks || status == ENDING_BY_EXEC)
		return;
	end_process(lifecycle, task, status);
	table_remove(&lifecycle->processes, life->id);
	free_life(life);
}

void lifecycle_free(struct lifecycle *lifecycle)
{
	table_clear(&lifecycle->members, NULL);
	table_clear(&lifecycle->processes, free_life);
	lifecycle_facts_free(&lifecycle->facts);
}

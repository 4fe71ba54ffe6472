#include "user/record/ptrace_engine.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/record/memory_map.h"
#include "user/record/task_changes.h"
#include "user/record/witness.h"

#define PERIOD (10 * MILLISECOND)
#define NAME_PIECE 256

/* A parent may be killed before it tells of its child, and one in vfork cannot be let go. */
#define LONGEST_DELAY (500 * MILLISECOND)

enum awaited {
	AWAITS_NOTHING,
	AWAITS_TURN, /* the kernel would report the same few busy tasks again and again */
	AWAITS_PARENT, /* to tell of its birth */
	AWAITS_OTHERS, /* to be let go, or itself, before its call */
};

/* A task's stop or end that has yet to be dealt with. */
struct delay {
	pid_t task;
	int status;
	uint64_t deadline;
	enum awaited awaited;
};

struct follower {
	struct recorder *recorder;
	struct tasks *tasks;
	struct stops *stops;
	struct witness witness;
	VEC(struct delay) delays;
	struct table mapping; /* the tasks whose present system call may change the libraries */
	const char *parting; /* why tasks were last let go */
	bool lost_program;
	bool has_stopped; /* the tasks that are left go at their next stop */
};

static uint64_t status_number(pid_t task, const char *label, int base)
{
	char *status = file_text("/proc/%d/status", task);
	uint64_t number = strtoull(file_text_field(status, label) ?: "0", NULL, base);

	free(status);
	return number;
}

static struct task_record describe(enum record_kind kind, pid_t actor, pid_t task)
{
	struct task_record record = { { kind, actor, clock_now() },
				      .visible_id = task,
				      .ptraced = 1 };
	char *name = file_text("/proc/%d/comm", task);

	if (name)
		snprintf(record.comm, sizeof(record.comm), "%.*s", (int)strcspn(name, "\n"), name);
	free(name);
	return record;
}

static void note_birth(struct follower *follower, pid_t parent, pid_t child)
{
	struct task_record record = describe(RECORD_FORK, parent, child);

	record.other = child;
	record.process = status_number(child, "Tgid:", 10) ?: (uint64_t)child;
	if (!tasks_find(follower->tasks, child))
		task_changes_take(follower->tasks, &record);
}

static void note_exit(struct follower *follower, pid_t task, int status)
{
	table_remove(&follower->mapping, task);
	task_changes_take(
		follower->tasks,
		&(struct task_record){ { RECORD_EXIT, task, clock_now() }, .status = status });
}

/* The end of a first thread is not reported if another takes its place. */
static void note_exec(struct follower *follower, pid_t task, pid_t former)
{
	struct task_record record;

	if (former != task)
		note_exit(follower, task, 0);
	record = describe(RECORD_EXEC, task, task);
	record.other = former;
	task_changes_take(follower->tasks, &record);
}

static void note_signal(struct follower *follower, struct task *task, int signal)
{
	uint64_t bit = 1ULL << (signal - 1);

	task_advance(task, clock_now());
	if (!(status_number(task->visible_id, "SigIgn:", 16) & bit))
		tasks_note_signal(follower->tasks, task, signal,
				  status_number(task->visible_id, "SigCgt:", 16) & bit);
}

bool ptrace_would_weaken(const char *path)
{
	struct stat file;

	return geteuid() && !stat(path, &file) &&
	       ((file.st_mode & S_ISUID && file.st_uid != geteuid()) ||
		(file.st_mode & S_ISGID && file.st_gid != getegid()) ||
		getxattr(path, "security.capability", NULL, 0) > 0);
}

/* The name is read in pieces that cross no page's end. */
static bool gains_privilege(pid_t task, int folder, uint64_t address)
{
	char name[PATH_MAX] = "", *path;
	bool gains;

	for (size_t at = 0, size; at < sizeof(name) - 1 && strlen(name) == at; at += size) {
		size = NAME_PIECE - (address + at) % NAME_PIECE;
		size = size < sizeof(name) - 1 - at ? size : sizeof(name) - 1 - at;
		if (!memory_map_peek(task, address + at, name + at, size))
			break;
	}
	path = *name == '/' ?
		       text_format("/proc/%d/root%s", task, name) :
	       folder == AT_FDCWD ?
		       text_format("/proc/%d/cwd/%s", task, name) :
		       text_format("/proc/%d/fd/%d%s%s", task, folder, *name ? "/" : "", name);
	gains = ptrace_would_weaken(path);
	free(path);
	return gains;
}

static void let_go_of_process(struct follower *follower, const struct process *process)
{
	table_each(slot, &follower->tasks->by_id) {
		const struct task *task = slot->value;

		if (task->process == process)
			stops_let_go(follower->stops, task->visible_id);
	}
}

/* Returns whether the call must wait until the task, or others, have been let go. */
static bool make_way(struct follower *follower, const struct task *task, long number,
		     const uint64_t *arguments)
{
	pid_t id = task->visible_id;

	if ((number == SYS_execve && gains_privilege(id, AT_FDCWD, arguments[0])) ||
	    (number == SYS_execveat && gains_privilege(id, (int)arguments[0], arguments[1]))) {
		follower->parting = "it was let go, to run a set-uid program";
		stops_let_go(follower->stops, id);
	} else if (number == SYS_ptrace && arguments[0] == PTRACE_TRACEME) {
		follower->parting = "it was let go, to be ptraced by its parent";
		stops_let_go(follower->stops, id);
	} else if (number == SYS_ptrace &&
		   (arguments[0] == PTRACE_ATTACH || arguments[0] == PTRACE_SEIZE)) {
		follower->parting = "it was let go, to be ptraced by another task";
		stops_let_go(follower->stops, (pid_t)arguments[1]);
	} else if (number == SYS_clone && arguments[0] & CLONE_UNTRACED) {
		follower->parting = "it was let go, as LeakSanitizer needs ptrace";
		let_go_of_process(follower, task->process);
	} else {
		return false;
	}
	return true;
}

static bool changes_libraries(const struct lifecycle *lifecycle, const struct task *task,
			      long number, const uint64_t *arguments)
{
	if (number == SYS_mmap)
		return arguments[2] & PROT_EXEC && !(arguments[3] & MAP_ANONYMOUS);
	return number == SYS_munmap &&
	       lifecycle_has_library_in(lifecycle, task, arguments[0], arguments[1]);
}

static enum awaited at_call(struct follower *follower, struct task *task)
{
	struct lifecycle *lifecycle = &follower->tasks->lifecycle;
	struct __ptrace_syscall_info call = { 0 };
	pid_t id = task->visible_id;

	ptrace(PTRACE_GET_SYSCALL_INFO, id, sizeof(call), &call);
	if (call.op == PTRACE_SYSCALL_INFO_ENTRY) {
		if (changes_libraries(lifecycle, task, (long)call.entry.nr, call.entry.args))
			table_put(&follower->mapping, id, task);
		if (make_way(follower, task, (long)call.entry.nr, call.entry.args))
			return AWAITS_OTHERS;
	} else if (table_get(&follower->mapping, id)) {
		table_remove(&follower->mapping, id);
		task_advance(task, clock_now());
		lifecycle_see_libraries(lifecycle, task);
	}
	return AWAITS_TURN;
}

static void forget_delay(struct follower *follower, pid_t task)
{
	for (size_t i = follower->delays.count; i--;)
		if (follower->delays.items[i].task == task)
			vec_remove(&follower->delays, &follower->delays.items[i]);
}

static bool see(void *context, pid_t id, int status)
{
	struct follower *follower = context;
	struct task *task = tasks_find(follower->tasks, id);
	int event = status >> 16;
	unsigned long other = 0;
	enum awaited awaited = AWAITS_NOTHING;

	if (follower->has_stopped)
		return true;
	forget_delay(follower, id);
	if (WIFSTOPPED(status) && event && event != PTRACE_EVENT_STOP)
		ptrace(PTRACE_GETEVENTMSG, id, NULL, &other);
	if (other && event == PTRACE_EVENT_EXEC)
		note_exec(follower, id, (pid_t)other);
	else if (!task && (!WIFSTOPPED(status) || event == PTRACE_EVENT_STOP))
		awaited = AWAITS_PARENT;
	else if (!task)
		return true;
	else if (!WIFSTOPPED(status))
		note_exit(follower, id, status);
	else if (other)
		note_birth(follower, id, (pid_t)other);
	else if (WSTOPSIG(status) == (SIGTRAP | 0x80))
		awaited = at_call(follower, task);
	else if (!event)
		note_signal(follower, task, WSTOPSIG(status));
	if (awaited)
		vec_push(&follower->delays, { id, status, clock_now() + LONGEST_DELAY, awaited });
	return !awaited;
}

/* A task that waits for others is not let go itself until it goes on. */
static bool is_due(const struct follower *follower, const struct delay *delay)
{
	size_t excused = 0;

	if (delay->awaited == AWAITS_TURN || clock_now() > delay->deadline)
		return true;
	if (delay->awaited == AWAITS_PARENT)
		return tasks_find(follower->tasks, delay->task);
	vec_each(other, &follower->delays)
		excused += other->awaited == AWAITS_OTHERS &&
			   stops_is_leaving(follower->stops, other->task);
	return follower->stops->leaving <= excused;
}

static void end_delay(struct follower *follower, struct delay delay)
{
	if (!WIFSTOPPED(delay.status)) {
		note_exit(follower, delay.task, delay.status);
		return;
	}
	if (delay.awaited == AWAITS_PARENT && !tasks_find(follower->tasks, delay.task))
		tasks_warn(follower->tasks, "task %d is missing: its parent died as it made it",
			   delay.task);
	/* A call that the request to leave cuts short can be mended only in the stop that follows.
	 */
	if (delay.awaited == AWAITS_TURN && stops_is_leaving(follower->stops, delay.task) &&
	    !table_get(&follower->stops->interruptions.by_task, delay.task)) {
		ptrace(PTRACE_INTERRUPT, delay.task, NULL, NULL);
		ptrace(PTRACE_CONT, delay.task, NULL, NULL);
		return;
	}
	stops_resume(follower->stops, delay.task, delay.status);
}

/* The program's own end is still seen, since it is uktrace's child. */
static void drop_parted(struct follower *follower)
{
	VEC(struct task *) parted = { 0 };

	table_each(slot, &follower->tasks->by_id)
		if (!table_get(&follower->stops->seized, slot->key) &&
		    !(follower->lost_program && slot->key == (uint64_t)follower->stops->program))
			vec_push(&parted, slot->value);
	vec_each(task, &parted) {
		task_advance(*task, clock_now());
		tasks_mark_gap(follower->tasks, *task, follower->parting);
		if ((*task)->visible_id == follower->stops->program)
			follower->lost_program = true;
		else
			tasks_remove(follower->tasks, *task);
	}
	vec_free(&parted);
}

static bool work(void *engine, bool idle)
{
	struct follower *follower = engine;

	recorder_wait(follower->recorder, -1, idle ? PERIOD : 0);
	for (size_t i = follower->delays.count; i--;) {
		struct delay delay = follower->delays.items[i];

		if (!is_due(follower, &delay))
			continue;
		vec_remove(&follower->delays, &follower->delays.items[i]);
		end_delay(follower, delay);
	}
	if (follower->parting)
		drop_parted(follower);
	if (!follower->stops->leaving)
		follower->parting = NULL;
	return true;
}

static int create(struct recorder *recorder, void **engine)
{
	struct follower *follower = *engine = allocate(struct follower);
	int status;

	*follower = (struct follower){ recorder, &recorder->tasks, &recorder->stops };
	recorder->stops.tasks = &recorder->tasks;
	recorder->stops.see = see;
	recorder->stops.seer = follower;
	status = witness_start(&follower->witness);
	recorder->relay.signalled = follower->witness.signalled;
	return status;
}

static int adopt(void *engine)
{
	struct follower *follower = engine;
	pid_t program = follower->recorder->launch.pid;

	if (!stops_seize(follower->stops, program))
		return fail(EPERM,
			    "--lifecycle-only needs ptrace, which is not allowed here, or else "
			    "CAP_BPF and CAP_PERFMON; run uktrace with sudo");
	note_birth(follower, 0, program);
	return 0;
}

static bool has_tasks(void *engine)
{
	return ((struct follower *)engine)->tasks->by_id.count;
}

static void stop(void *engine)
{
	struct follower *follower = engine;
	uint64_t deadline = clock_now() + LONGEST_DELAY;

	follower->parting = NULL;
	stops_let_go_all(follower->stops);
	while (follower->stops->leaving && clock_now() < deadline)
		work(follower, true);
	follower->has_stopped = true;
	vec_each(delay, &follower->delays)
		end_delay(follower, *delay);
}

static void destroy(void *engine)
{
	struct follower *follower = engine;

	follower->stops->see = NULL;
	witness_stop(&follower->witness);
	table_clear(&follower->mapping, NULL);
	vec_free(&follower->delays);
	free(follower);
}

const struct engine_type ptrace_engine = { create, adopt, work, has_tasks, stop, destroy };

#include "user/model/waits/frame_names.h"

#include "user/base/text.h"

#define LOCK_FRAMES 8 /* how far from a sleep a lock's function may be */

bool names_lock(const char *name)
{
	return strcasestr(name, "lock") && !strcasestr(name, "block") && !strstr(name, "clock");
}

bool names_poll(const char *name)
{
	return text_is_any(name, "epoll_*", "poll", "ppoll", "select", "pselect6", "accept*",
			   "pause", "rt_sigsuspend", "rt_sigtimedwait", "io_uring_enter");
}

bool names_join(const char *name)
{
	return text_is_any(name, "wait4", "waitid", "waitpid", "wait", "pthread_join",
			   "std::thread::join");
}

static const char *name_of(const struct stack_history *stacks, uint32_t node)
{
	return trace_name(stacks->trace, stacks->nodes.items[node].function);
}

static uint32_t parent_of(const struct stack_history *stacks, uint32_t node)
{
	return stacks->nodes.items[node].parent;
}

static bool is_own(const struct stack_history *stacks, uint32_t node)
{
	return stacks->nodes.items[node].own_depth >
	       stacks->nodes.items[parent_of(stacks, node)].own_depth;
}

static bool is_first_own(const struct stack_history *stacks, uint32_t node)
{
	return stacks->nodes.items[node].own_depth == 1 && is_own(stacks, node);
}

static const struct catalog_function *function_of(const struct stack_history *stacks, uint32_t node)
{
	return &stacks->trace->catalog->functions.items[stacks->nodes.items[node].function];
}

static bool is_libc(const struct stack_history *stacks, uint32_t node)
{
	const char *path =
		stacks->trace->catalog->modules.items[function_of(stacks, node)->module].path;

	return text_is_any(text_file_name(path), "libc.*", "libc-*", "libpthread*", "ld-*");
}

/*
 * A thread's start routine may be named for the locks that it watches. CPython's locks also back
 * its queues and events, and its global one has no such name.
 */
bool stack_is_in_lock(const struct stack_history *stacks, uint32_t node)
{
	bool is_lock = false;

	for (int i = 0; i < LOCK_FRAMES && node != STACKS_ROOT; i++) {
		const char *name = name_of(stacks, node);

		if (text_starts_with(name, "PyThread_"))
			return false;
		if (text_is_any(name, "take_gil", "PyEval_RestoreThread", "PyEval_AcquireThread"))
			return true;
		is_lock |= names_lock(name) && !is_first_own(stacks, node);
		node = parent_of(stacks, node);
	}
	return is_lock;
}

/* Whether one of the functions is among the library's frames at the inner end of a stack. */
static bool is_in_library_call(const struct stack_history *stacks, uint32_t node,
			       const char *const *functions)
{
	for (; node != STACKS_ROOT && !is_own(stacks, node); node = parent_of(stacks, node))
		if (text_in_list(name_of(stacks, node) + strspn(name_of(stacks, node), "_"),
				 functions))
			return true;
	return false;
}

bool stack_is_in_poll(const struct stack_history *stacks, uint32_t node)
{
	return is_in_library_call(
		stacks, node,
		TEXT_LIST("epoll_wait", "epoll_pwait*", "poll", "ppoll", "select", "pselect"));
}

bool stack_is_in_join(const struct stack_history *stacks, uint32_t node)
{
	return is_in_library_call(
		stacks, node, TEXT_LIST("pthread_join", "pthread_clockjoin*", "std::thread::join"));
}

bool stack_is_of_runtime(const struct stack_history *stacks, uint32_t node)
{
	if (stacks->nodes.items[node].own_depth)
		return false;
	for (; node != STACKS_ROOT; node = parent_of(stacks, node))
		if (function_of(stacks, node)->library_call && !is_libc(stacks, node))
			return false;
	return true;
}

/* Any function can be the outermost of a stack that was cut. */
bool stack_is_start_routine(const struct stack_history *stacks, uint32_t node)
{
	uint32_t outermost;

	if (!is_first_own(stacks, node))
		return false;
	outermost = stack_history_branch(stacks, STACKS_ROOT, node);
	return is_libc(stacks, outermost) ||
	       function_starts_tasks(stacks->trace, stacks->nodes.items[outermost].function) ||
	       !strcmp(name_of(stacks, node), "main");
}

uint32_t stack_own_frame(const struct stack_history *stacks, uint32_t node)
{
	while (node != STACKS_ROOT && !is_own(stacks, node))
		node = parent_of(stacks, node);
	return node;
}

uint32_t stack_caller_of_libc(const struct stack_history *stacks, uint32_t node)
{
	while (node != STACKS_ROOT && is_libc(stacks, node))
		node = parent_of(stacks, node);
	return node;
}

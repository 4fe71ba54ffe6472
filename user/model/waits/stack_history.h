/*
 * The user stacks at which tasks were sampled or slept: one tree of them all, and each task's in
 * the order of time, whatever the filters and the time range.
 */
#pragma once

#include "user/model/waits/stack_at_time.h"

#define STACKS_ROOT 0 /* the node of no frame */

/* A function with all its callers. It comes after its parent. */
struct stack_node {
	uint32_t function, parent;
	uint32_t depth; /* how many frames lead here */
	uint32_t own_depth; /* how many are the program's, from main() or a start routine on */
};

/* A sample, or a sleep. A long sleep whose stack is unknown has STACKS_ROOT. */
struct observation {
	uint64_t time, end; /* the same, for a sample */
	uint64_t weight; /* a sample's period, or the time for which the task was blocked */
	const char *call; /* a sleep's system call, or NULL */
	uint32_t node;
	uint32_t kept; /* so many outermost frames may be the same calls as in the one before */
	uint32_t waker; /* a task's id, or 0 */
	bool is_wait, in_kernel;
	bool follows_sleep; /* short sleeps without a stack lie between the one before and this */
	bool is_uninterruptible;
	bool is_on_file; /* it waited for something with a path */
	uint8_t file_role;
	bool is_partial; /* the sleep began before the recording, or outlasted it */
};

typedef VEC(struct observation) observation_vec;

struct stack_history {
	struct trace *trace;
	VEC(struct stack_node) nodes;
	observation_vec *tasks; /* by number */
	uint32_t first_function; /* the catalog's functions from here on are those of frames */
	uint32_t *spreads; /* by the first function of a name */
};

/*
 * Adds the functions of the frames to the trace's catalog, so call it before all that counts
 * those.
 */
void stack_history_read(struct stack_history *stacks, struct trace *trace);
void stack_history_free(struct stack_history *stacks);

static inline bool stack_history_has_stacks(const struct stack_history *stacks)
{
	return stacks->nodes.count > STACKS_ROOT + 1;
}

/* The sleep that began at `start`, if its stack is known; or NULL. */
const struct observation *stack_history_wait(const struct stack_history *stacks, uint32_t task,
					     uint64_t start);

/* Sets `functions` to a node's frames, the outermost first. */
void stack_history_path(const struct stack_history *stacks, uint32_t node, index_vec *functions);

/* The innermost frame that two nodes share. */
uint32_t stack_history_common(const struct stack_history *stacks, uint32_t a, uint32_t b);

/* The callee of `frame` that leads to `node`; STACKS_ROOT if the node is not below that frame. */
uint32_t stack_history_branch(const struct stack_history *stacks, uint32_t frame, uint32_t node);

/* How many different stacks hold a function of this name: few if it is particular to some work. */
size_t stack_history_spread(const struct stack_history *stacks, uint32_t function);

/* Whether a function has a symbol, and is not just known by its place in a file. */
bool function_is_named(struct trace *trace, uint32_t function);

/* Whether it is one of those that come before main() or a thread's start routine. */
bool function_starts_tasks(struct trace *trace, uint32_t function);

static inline bool function_is_own_and_named(struct trace *trace, uint32_t function)
{
	return function_is_own(trace, function) && function_is_named(trace, function);
}

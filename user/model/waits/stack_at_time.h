/*
 * A task's call stack at a given time, whatever the trace's filters and time range. Queries are
 * cheap if their times are nearly in order; any other costs the decoding of one chunk. Memory is
 * bounded, however many tasks and events there are.
 */
#pragma once

#include "user/model/trace.h"
#include "user/model/waits/wait.h"

#define NO_TASK UINT32_MAX

struct stack_at_time;

struct open_call {
	uint64_t start;
	uint32_t function;
};

/* Valid until the next query. */
struct position {
	const struct open_call *calls; /* the outermost first */
	size_t depth;
	const char *task_name;
	uint64_t exit_time; /* if the task has exited by then; or 0 */
};

struct stack_at_time *stack_at_time_create(struct trace *trace);
void stack_at_time_free(struct stack_at_time *stack_at_time);

/* The number in the catalog of the task that a party was at `time`, or NO_TASK. */
uint32_t stack_at_time_task(struct stack_at_time *stack_at_time, const struct party *party,
			    uint64_t time);

/* `task` is a number in the catalog. Events at exactly `time` have happened. */
struct position stack_at_time_at(struct stack_at_time *stack_at_time, uint32_t task, uint64_t time);

/* Whether a function is the program's: no library call, kernel frame, or part of a runtime. */
bool function_is_own(struct trace *trace, uint32_t function);

/* How many of the calls are left without the kernel frames on top. */
static inline size_t calls_user_depth(const struct trace *trace, const struct open_call *calls,
				      size_t depth)
{
	while (depth && trace->catalog->functions.items[calls[depth - 1].function].in_kernel)
		depth--;
	return depth;
}

/*
 * The program's own innermost function and the library call that it made, as in "flush_cache >
 * pthread_mutex_unlock"; NULL if there is neither. The caller frees it.
 */
char *calls_text(struct trace *trace, const struct open_call *calls, size_t depth);

/*
 * party_text() of wait_culprit(), and where a traced task was: "flusher [4121] in flush_cache >
 * pthread_mutex_unlock", "worker [4122] as it exited" or "timer with SIGALRM". NULL if it is
 * unknown. The caller frees it.
 */
char *stack_at_time_culprit(struct stack_at_time *stack_at_time, const struct wait *wait,
			    bool with_id);

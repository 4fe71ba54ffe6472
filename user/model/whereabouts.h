/*
 * Which calls a task was in at a given time, whatever the trace's filters and time range. Questions
 * are cheap if their times are nearly in order; any other costs the decoding of one chunk. Memory
 * is bounded, however many tasks and events there are.
 */
#pragma once

#include "user/model/trace.h"
#include "user/model/wait.h"

#define NO_TASK UINT32_MAX

struct whereabouts;

struct open_call {
	uint64_t start;
	uint32_t function;
};

/* Valid until the next question. */
struct position {
	const struct open_call *calls; /* the outermost first */
	size_t depth;
	const char *task_name;
	uint64_t exit_time; /* if the task has exited by then; or 0 */
};

struct whereabouts *whereabouts_create(struct trace *trace);
void whereabouts_free(struct whereabouts *whereabouts);

/* The number in the catalog of the task that a party was at `time`, or NO_TASK. */
uint32_t whereabouts_task(struct whereabouts *whereabouts, const struct party *party,
			  uint64_t time);

/* `task` is a number in the catalog. Events at exactly `time` have happened. */
struct position whereabouts_at(struct whereabouts *whereabouts, uint32_t task, uint64_t time);

/* Whether a function is the program's: no library call, kernel frame, or part of a runtime. */
bool function_is_own(struct trace *trace, uint32_t function);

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
char *whereabouts_culprit(struct whereabouts *whereabouts, const struct wait *wait, bool with_id);

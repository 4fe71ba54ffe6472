/* Calls and times by function and by task. */
#pragma once

#include "user/model/stats/distribution.h"
#include "user/model/waits/wait_clock.h"

struct time_summary {
	uint64_t sum; /* recursion does not count any time twice */
	uint64_t sum_of_calls; /* for the mean; an inherited frame belongs to no call */
	uint64_t least, most; /* of the calls that ran in one piece */
	struct distribution *spread; /* of those too; NULL if there is none, or it is not wanted */
};

/* Functions that are shown under the same name share one of these. */
struct function_statistics {
	const char *name; /* the trace's */
	uint32_t function; /* the first of them */
	const char *named_caller; /* if it has no name: the nearest that had, at its first call */
	uint32_t open_frames; /* while gathering */
	uint64_t frames, whole_calls;
	uint64_t calls; /* or samples, each counted once however deep a recursion is */
	struct time_summary total, self;
	struct off_cpu off; /* the off-CPU parts of total.sum, if wanted */
};

struct task_statistics {
	uint32_t task;
	uint64_t calls;
	uint64_t in_functions; /* the sum of the self times, with the waits */
	uint64_t waiting, preempted;
	struct off_cpu off; /* the off-CPU parts of `in_outermost`, if wanted */
	uint64_t in_outermost; /* the sum of the total times of its outermost frames */
	uint64_t first, last; /* the clock at the start and the end of its frames */
};

struct statistics {
	bool wants_spread; /* set by the caller */
	struct wait_coverage *coverage; /* set by a caller who wants the off-CPU times */
	VEC(struct function_statistics) functions; /* those that had a frame to show */
	VEC(struct task_statistics) tasks; /* all that were asked for */
	uint64_t unobserved_ends; /* of frames, whose times are therefore lower bounds */
	uint64_t cut_off; /* calls still open at their task's last event */
	uint64_t time, overhead; /* in the outermost frames; `time` includes the overhead */
};

/* Fills empty statistics. A frame that never ends lasts until its task's last event. */
void statistics_gather(struct statistics *statistics, struct trace *trace);

/* How much of the time was spent in probes; 0 on the net clock, which leaves that out. */
unsigned statistics_overhead_percent(const struct statistics *statistics, bool net);
void statistics_free(struct statistics *statistics);

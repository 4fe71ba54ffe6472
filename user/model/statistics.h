/* Calls and times by function, over all of a trace's tasks. */
#pragma once

#include "user/model/trace.h"

struct time_summary {
	uint64_t sum; /* no stretch of time counts twice, however the function recurses */
	uint64_t sum_of_calls; /* for the mean; an inherited frame belongs to no call */
	uint64_t least, most; /* of the calls that ran in one piece */
};

/* Functions that are shown under the same name share one of these. */
struct function_statistics {
	const char *name; /* the trace's */
	uint32_t size;
	uint32_t open_frames; /* while gathering */
	uint64_t calls, whole_calls;
	struct time_summary total, self;
};

struct statistics {
	VEC(struct function_statistics) functions; /* those that had a frame to show */
	uint64_t unobserved_ends; /* of frames, whose times are therefore lower bounds */
	uint64_t time, overhead; /* in the outermost frames; `time` includes the overhead */
};

/* Fills zeroed statistics. A frame that never ends lasts until its task's last event. */
void statistics_gather(struct statistics *statistics, struct trace *trace);
void statistics_free(struct statistics *statistics);

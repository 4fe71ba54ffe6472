/* For `top`: calls and times by function, in the current interval of a running recording. */
#pragma once

#include "user/base/table.h"
#include "user/model/stats/distribution.h"
#include "user/store/event.h"

struct function_interval {
	uint32_t function;
	uint64_t calls; /* that began in the interval */
	uint64_t total, self; /* the part of its calls' times that lies in the interval */
	uint64_t shortest, longest;
	struct distribution spread; /* of the whole calls that ended in it */
};

/* A zeroed one is empty. */
struct interval_stats {
	struct table tasks;
	struct table functions; /* struct function_interval, by number */
	uint64_t marks; /* of lost records and gaps */
};

void interval_stats_put(struct interval_stats *stats, uint32_t task, const struct event *event);

/* Ends the interval: counts the frames that are still open up to `time`. */
void interval_stats_close(struct interval_stats *stats, uint64_t time);

/* Begins the next interval. */
void interval_stats_restart(struct interval_stats *stats);
void interval_stats_free(struct interval_stats *stats);

/* Which of the calls that were seen are kept. The same rules apply when recording and reading. */
#pragma once

#include "user/spec/pattern.h"

struct filter_spec {
	pattern_vec only; /* -F: these, and what they call */
	pattern_vec never; /* -N: not these, nor what they call */
	uint32_t depth; /* -D: levels, counted from each -F match; 0 for no limit */
	uint64_t shortest; /* -t, in nanoseconds */
	uint32_t smallest; /* -Z: functions of fewer bytes are left out */
	bool no_schedule; /* --no-sched */
	bool no_preemption; /* --no-sched-preempt */
	bool no_library_calls;
	bool no_events;
};

void filter_spec_free(struct filter_spec *spec);

/* Parses a number of bytes. */
int parse_size(const char *text, uint32_t *size);

/* Parses a positive number of levels. */
int parse_depth(const char *text, uint32_t *depth);

/* Parses a time such as 1.5ms into nanoseconds, which is also the unit if none is given. */
int parse_duration(const char *text, uint64_t *nanoseconds);

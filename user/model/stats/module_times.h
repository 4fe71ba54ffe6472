/* Which file the time of a trace went to, by its calls or by its samples. */
#pragma once

#include "user/model/stats/statistics.h"

/* The strings are the trace's. */
struct module_time {
	const char *path;
	uint64_t time;
	const struct function_statistics *costliest; /* if the times are those of functions */
};

struct module_times {
	struct module_time longest; /* zeroed if no time went to any */
	uint64_t whole; /* with what went to none */
};

/* The self time of functions without names. Of a library's, only what is 5% or more counts. */
struct module_times module_times_unnamed(const struct trace *trace,
					 const struct statistics *statistics);

/* The self time of calls into libraries, but for the C library, whose calls are mostly waits. */
struct module_times module_times_called(const struct trace *trace,
					const struct statistics *statistics);

/*
 * Reads the trace. Time in the C library counts for a library that called it. `outside_calls` gets
 * the time of the samples that lie in no call whose entry was seen.
 */
struct module_times module_times_sampled(struct trace *trace, uint64_t *outside_calls);

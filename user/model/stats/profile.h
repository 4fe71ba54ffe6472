/* The samples of a trace, counted by stack. */
#pragma once

#include "user/model/trace.h"
#include "user/store/event_values/samples.h"

/* A symbol, a module's code outside its symbols, or the pseudo-frame [kernel] or [cut]. */
struct profile_place {
	char *name;
	const char *module; /* its path, or empty */
	uint64_t address;
	bool is_symbol, is_unknown;
	uint64_t own; /* samples in it, and not in what it called */
};

struct profile_stack {
	index_vec places; /* outermost first */
	uint64_t samples;
};

struct profile_segment {
	uint64_t start, end, samples;
	const char *module;
};

struct profile {
	uint64_t period; /* nanoseconds */
	uint64_t samples;
	VEC(struct profile_place) places;
	VEC(struct profile_stack) stacks;
	VEC(struct profile_segment) segments;
};

/* Fills a zeroed profile, which must not outlast the trace. The trace needs TOPIC_SAMPLE. */
void profile_build(struct profile *profile, struct trace *trace);
void profile_free(struct profile *profile);

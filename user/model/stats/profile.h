/* The samples of a trace, counted by stack and by function. */
#pragma once

#include "user/model/trace.h"

#define NO_PLACE UINT32_MAX

/* Samples may differ in their periods, so shares are those of the time. */
struct profile_weight {
	uint64_t samples, time;
};

struct profile_caller {
	uint32_t place;
	struct profile_weight weight;
};

typedef VEC(struct profile_caller) profile_callers;

/* A symbol, a module's code outside its symbols, or a pseudo-frame such as [kernel]. */
struct profile_place {
	const char *name;
	const char *module; /* its path, if it is a symbol; else empty */
	uint64_t address;
	bool is_symbol;
	bool is_unknown; /* it is counted as the profile's `unknown` */
	struct profile_weight own; /* in it, and not in what it called */
	struct profile_weight total; /* a recursion counts once, for its outermost frame's caller */
	profile_callers callers; /* the heaviest first */
	profile_callers named_callers; /* likewise, if it has no name: the nearest that has one */
};

struct profile_stack {
	index_vec places; /* outermost first */
	struct profile_weight weight;
};

struct profile_segment {
	uint64_t start, end;
	const char *module;
	struct profile_weight weight;
};

struct profile {
	uint64_t period; /* the recording's, in nanoseconds */
	uint64_t longest_period;
	struct profile_weight whole;
	VEC(struct profile_place) places;
	uint32_t hidden, unknown; /* places: for what the filters hide; for code without symbols */
	VEC(struct profile_stack) stacks;
	VEC(struct profile_segment) segments;
};

static inline void profile_weight_add(struct profile_weight *sum, struct profile_weight weight)
{
	sum->samples += weight.samples;
	sum->time += weight.time;
}

/* Fills a zeroed profile, which must not outlast the trace. That is from trace_open_samples(). */
void profile_build(struct profile *profile, struct trace *trace);
void profile_free(struct profile *profile);

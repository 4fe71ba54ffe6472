/* Tracks an address from the instruction that produces it, and finds what is done with it. */
#pragma once

#include "user/plan/analysis/call_graph.h"
#include "user/plan/analysis/decode.h"
#include "user/symbols/relocations.h"

enum pointer_use {
	USE_READ = 1 << 0, /* or written: what it points to is treated as data */
	USE_MEASURED = 1 << 1, /* compared or subtracted, as the end of a range is */
	USE_RETURNED = 1 << 2,
	USE_OTHER = 1 << 3, /* called, or passed to where it cannot be followed */
};

/* An address to track, from an instruction that has it as an operand or in a location. */
struct pointer_source {
	uint64_t at;
	uint64_t value;
	uint64_t slot; /* that it was loaded from, as any of a table of them; or 0 */
	bool is_named; /* the instruction has it; `location` is not used */
	bool is_table; /* it points to data, which may hold addresses of code */
	struct access location; /* memory if `size` is set, or else the register `base` */
};

#define SIZE_UNKNOWN 0

struct pointer_read {
	uint64_t address, size;
};

struct pointer_tracker {
	struct module *module;
	const struct call_graph *call_graph; /* which knows what never returns */
	const slot_vec *slots; /* by place */
	uint64_t budget; /* of instructions, for all the pointers of a module */
	struct table callees; /* what is known to happen to arguments that are not read */
	address_vec visited;

	/* What pointer_follow() finds. It clears only the first two. */
	VEC(struct pointer_read) reads;
	int32_t furthest; /* the largest offset with which it was measured */
	VEC(struct pointer_source) loaded; /* addresses of code, from a table */
	slot_vec stored; /* in variables */
};

/* Returns a set of enum pointer_use. */
unsigned pointer_follow(struct pointer_tracker *tracker, const struct pointer_source *source);

void pointer_tracker_free(struct pointer_tracker *tracker);

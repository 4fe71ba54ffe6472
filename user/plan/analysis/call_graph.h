/*
 * What one pass over all of a module's code finds: who calls whom, whose address is taken, and
 * which code is a fragment of another function. It depends on no option, so it can be cached.
 */
#pragma once

#include "user/base/range.h"
#include "user/symbols/module.h"

enum fact {
	FACT_ADDRESS_TAKEN = 1 << 0, /* or reached in any other way than by the edges */
	FACT_CALLS_UNKNOWN = 1 << 1,
	FACT_JUMPS_UNKNOWN = 1 << 2, /* a switch, or a tail call through a pointer */
	FACT_HAS_RETURN = 1 << 3,
	FACT_NEVER_RETURNS = 1 << 4,
	FACT_SWITCHES_STACKS = 1 << 5,
	FACT_CALLED = 1 << 6,
	FACT_FRAGMENT = 1 << 7, /* not a function, but code that belongs to `owner` */
	FACT_JUMPS_INDIRECTLY = 1 << 8,
	FACT_IRREGULAR = 1 << 9, /* decoding it in order may have missed instructions */
	FACT_HOLDS_DATA = 1 << 10, /* the program reads some of its bytes */
	FACT_READS_BEHIND_CALL = 1 << 11, /* it takes data from its return address */
	FACT_SPLITS_STACK = 1 << 12, /* see split_prologue.h */
	FACT_PLUMBING = 1 << 13, /* a retpoline, or __morestack or one of its helpers */
	FACT_NAMED_BY_CODE = 1 << 14, /* an instruction holds its address, if only to read there */
};

struct facts {
	uint32_t owner; /* itself, unless it is a fragment whose function is known */
	uint32_t next_fragment; /* a list that starts at the owner and ends with NO_FUNCTION */
	uint32_t first_edge; /* its edges end where those of the next function begin */
	uint32_t flags;
};

enum edge_kind {
	EDGE_CALL,
	EDGE_JUMP,
	EDGE_BRANCH,
	EDGE_LOAD, /* an import's address is loaded, perhaps to be called */
};

struct edge {
	uint32_t to : 30, kind : 2;
};

struct call_graph {
	VEC(struct facts) facts; /* for each of the module's functions, and one to end the edges */
	VEC(struct edge) edges;
	address_vec labels; /* sorted: places inside functions that data or other code leads to */
	range_vec data; /* merged: bytes among the code that the program reads */
	struct call_graph_summary {
		uint64_t body_return; /* where in __morestack a function's body returns to, or 0 */
		uint64_t calls_from_gaps; /* to functions, from code that none covers */
	} summary;
};

#define call_graph_each_edge(edge, call_graph, function)                                         \
	for (const struct edge *edge =                                                           \
		     (call_graph)->edges.items + (call_graph)->facts.items[function].first_edge; \
	     edge <                                                                              \
	     (call_graph)->edges.items + (call_graph)->facts.items[(function) + 1].first_edge;   \
	     edge++)

static inline bool edge_is_tail(const struct edge *edge)
{
	return edge->kind == EDGE_JUMP || edge->kind == EDGE_BRANCH;
}

/* A call graph with no edges or facts, for looking at a few functions of a large module. */
void call_graph_build_blank(const struct module *module, struct call_graph *call_graph);

void call_graph_free(struct call_graph *call_graph);

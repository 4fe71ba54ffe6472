/* Calls and times by call path. Functions that are shown under the same name count as one. */
#pragma once

#include "user/model/waits/wait_coverage.h"

#define NO_NODE 0

struct call_node {
	uint32_t function; /* of a root: its image's number, if the tree is by image */
	uint32_t process; /* of its first call */
	/*
	 * Children are in the order of their first calls, or if they are samples, of their
	 * times.
	 */
	uint32_t parent, first_child, next_sibling;
	uint32_t unobserved_ends; /* with any, the times are lower bounds */
	uint64_t first_time;
	uint64_t frames, calls;
	uint64_t total, self;
	uint64_t rounded_off; /* the remainders of its callees' times, divided by `sample` */
	uint64_t least[2], most[2]; /* of the total and of the self time, if they are wanted */
	uint64_t hidden_waiting; /* in waits that the filters hide, and no shown callee holds */
	uint64_t unknown, hidden_unknown; /* switches missing: in self time, in hidden callees */
	uint64_t short_waiting, hidden_short_waiting; /* likewise for waits that have no frame */
};

/* Node 0 is no node. Its children are the roots, and a root's total is that of its children. */
struct call_tree {
	VEC(struct call_node) nodes;
	struct table children; /* by parent and name */
};

struct call_tree_request {
	bool by_image; /* a root for each program that was run, in place of one for all */
	const char *focus; /* only inside the function of this name; or NULL */
	uint64_t sample; /* for `rounded_off`; or 0 */
	bool wants_ranges;
	struct wait_coverage *coverage; /* if the time whose switches are missing is wanted */
};

/*
 * Fills zeroed trees. With a focus, `callers` gets the paths that lead to it, hidden frames too,
 * with the calls and total times at their ends. Returns how many ends were not observed.
 */
uint64_t call_tree_build(struct call_tree *tree, struct call_tree *callers, struct trace *trace,
			 const struct call_tree_request *request);
void call_tree_free(struct call_tree *tree);

/* The node after this one under `root`, parents first; or NO_NODE. Keeps *depth up to date. */
uint32_t call_tree_next(const struct call_tree *tree, uint32_t root, uint32_t node, size_t *depth);

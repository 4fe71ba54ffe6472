/* Time added up by the calls that it was spent in, and the few places that hold most of it. */
#pragma once

#include "user/base/table.h"
#include "user/model/waits/stack_at_time.h"

#define HOTSPOTS_ROOT 0 /* the node that stands for no call */

struct hotspot_node {
	uint32_t function, parent;
	uint64_t self;
	uint64_t calls; /* 0 if only stacks show it */
};

struct hotspot_step {
	struct open_call call;
	uint32_t node;
};

/* A stack that was seen at the node `to` while the innermost probed call was that of `from`. */
struct hotspot_stack {
	uint32_t from, to;
	uint64_t weight;
};

/* A tree in which a recursive call joins the outer one. A zeroed one is empty. */
struct hotspots {
	VEC(struct hotspot_node) nodes;
	struct table children;
	VEC(struct hotspot_step) path; /* the calls that were last added */
	VEC(struct hotspot_stack) stacks;
};

/* A node with those of its callees that are too small to be hotspots of their own. */
struct hotspot {
	uint64_t time;
	uint32_t node;
	bool has_hotspots_below;
	uint32_t heaviest; /* the function, among them all, with the most time of its own */
	uint64_t heaviest_time;
};

typedef VEC(struct hotspot) hotspot_vec;

void hotspots_add(struct hotspots *hotspots, const struct open_call *calls, size_t depth,
		  uint64_t time);

/* Notes the unprobed frames, outermost first, that were seen inside the calls last added. */
void hotspots_add_stack(struct hotspots *hotspots, const uint32_t *functions, size_t count,
			uint64_t weight);

/* After the last addition: divides each call's own time among the stacks seen in it. */
void hotspots_divide(struct hotspots *hotspots);
void hotspots_free(struct hotspots *hotspots);

/* The innermost node that holds nine tenths of all time. */
uint32_t hotspots_trunk(const struct hotspots *hotspots);

/* The functions that a node called, the one with the most time first. */
index_vec hotspots_callees(const struct hotspots *hotspots, uint32_t node);

/* The node with the same call path as `node` has in `other`; or HOTSPOTS_ROOT. */
uint32_t hotspots_counterpart(const struct hotspots *hotspots, const struct hotspots *other,
			      uint32_t node);

/* The hotspots of at least `least`, the largest first. None holds time of another. */
hotspot_vec hotspots_find(const struct hotspots *hotspots, uint64_t least);

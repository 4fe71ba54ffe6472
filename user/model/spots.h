/* Time added up by the calls that it was spent in, and the few places that hold most of it. */
#pragma once

#include "user/base/table.h"
#include "user/model/whereabouts.h"

#define SPOTS_ROOT 0 /* the node that stands for no call */

struct spot_node {
	uint32_t function, parent;
	uint64_t self, calls;
};

struct spot_step {
	struct open_call call;
	uint32_t node;
};

/* A tree in which a recursive call joins the outer one. A zeroed one is empty. */
struct spots {
	VEC(struct spot_node) nodes;
	struct table children;
	VEC(struct spot_step) path; /* the calls that were last added */
};

/* A node with those of its callees that are too small to be spots of their own. */
struct spot {
	uint64_t time;
	uint32_t node;
	bool has_spots_below;
	uint32_t heaviest; /* the function, among them all, with the most time of its own */
	uint64_t heaviest_time;
};

typedef VEC(struct spot) spot_vec;

void spots_add(struct spots *spots, const struct open_call *calls, size_t depth, uint64_t time);
void spots_free(struct spots *spots);

/* The functions that a node called, the one with the most time first. */
index_vec spots_callees(const struct spots *spots, uint32_t node);

/* The node that the same calls lead to as to a node of another tree; or SPOTS_ROOT. */
uint32_t spots_counterpart(const struct spots *spots, const struct spots *other, uint32_t node);

/* The spots of at least `least`, the largest first. None holds time of another. */
spot_vec spots_find(const struct spots *spots, uint64_t least);

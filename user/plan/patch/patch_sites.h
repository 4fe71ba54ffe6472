/*
 * Makes room in a function for jumps to trampolines. An instruction that needs a hook is moved out,
 * with enough neighbours that every way into the moved stretch has a *door*: a jump where the first
 * bytes were. A door of two bytes leads to a *hole* nearby, which has room for the real jump.
 * Nothing that can still be jumped or returned to is ever overwritten, nor is a USDT probe.
 */
#pragma once

#include "user/plan/analysis/cfg.h"

enum need {
	/* On arriving, other than by a branch that could be redirected: */
	NEED_INTERCEPT = 1 << 0,
	NEED_ENTRY = 1 << 1,
	NEED_RETURNED = 1 << 2, /* a callee has */
	NEED_LANDING = 1 << 3,
	/* On executing: */
	NEED_RETURN = 1 << 4,
	NEED_CALLEE = 1 << 5, /* the entry of what it calls or jumps to */
	NEED_DEPART = 1 << 6,
	NEED_SWITCH = 1 << 7,
	NEED_VANISH = 1 << 8,
};

#define NEEDS_OF_TRANSFER (NEED_CALLEE | NEED_DEPART | NEED_SWITCH | NEED_VANISH)

/* Parallel to a CFG's nodes. */
struct cell {
	uint16_t short_branches; /* to here, that have not been moved */
	uint16_t depth; /* with NEED_ENTRY: words on the stack */
	uint16_t needs;
	uint16_t results; /* with NEED_RETURNED: the enum result_kind to read */
	bool reads_arguments; /* with NEED_ENTRY */
	uint8_t slack; /* unused bytes behind the function's last instruction */
	bool pinned; /* reached from somewhere that cannot be changed */
	bool movable;
	bool dead; /* padding that never runs */
	bool dropped; /* a call to the compiler's own hook, which is left out */
	bool moved;
	bool redirected; /* a call that goes through a trampoline, which runs its hooks */
};

struct hole {
	uint64_t address;
	uint32_t door;
};

struct patch_sites {
	const struct module *module;
	const struct cfg *cfg;
	VEC(struct cell) cells;
	VEC(struct hole) holes;
	index_vec moves; /* in order, so that a failed attempt can be undone */
};

enum effort {
	EFFORT_LONG_DOORS,
	EFFORT_HOLES,
	EFFORT_ANY, /* also moves calls, whose returns the processor then mispredicts */
};

void patch_sites_begin(struct patch_sites *patch_sites, const struct module *module,
		       const struct call_graph *call_graph, const struct cfg *cfg);
void patch_sites_free(struct patch_sites *patch_sites);

/*
 * Makes it possible to run hooks at a node, or changes nothing and returns false. With `exclusive`,
 * no branch inside the function will lead through those that run on arriving.
 */
bool patch_sites_claim(struct patch_sites *patch_sites, uint32_t node, enum effort effort,
		       bool exclusive);

bool patch_sites_is_door(const struct patch_sites *patch_sites, uint32_t node);

/* The hole of a door that is too small for a long jump; otherwise 0. */
uint64_t patch_sites_hole_of(const struct patch_sites *patch_sites, uint32_t door);

/*
 * Makes room in a function for jumps to trampolines. An instruction that needs a hook is moved out,
 * with enough neighbours that a jump fits at each *head*: a moved instruction that unmoved code
 * leads to. A head with only two bytes jumps to a branch *island* nearby, which has the long jump.
 * Nothing that can still be jumped or returned to is ever overwritten, nor is a USDT probe.
 */
#pragma once

#include "user/plan/analysis/cfg.h"

enum need {
	/* Hooks that run before the instruction, unless a redirected branch leads to it: */
	NEED_INTERCEPT = 1 << 0,
	NEED_ENTRY = 1 << 1,
	NEED_RETURNED = 1 << 2, /* a callee has just returned to here */
	NEED_LANDING = 1 << 3,
	/* Hooks that report the instruction itself: */
	NEED_RETURN = 1 << 4,
	NEED_CALLEE = 1 << 5, /* the entry of what it calls or jumps to */
	NEED_DEPART = 1 << 6, /* a tail call into a library */
	NEED_SWITCH = 1 << 7, /* a call that switches stacks */
	NEED_VANISH = 1 << 8, /* a tail call whose return cannot be led through a thunk */
};

#define NEEDS_OF_TRANSFER (NEED_CALLEE | NEED_DEPART | NEED_SWITCH | NEED_VANISH)

/* Parallel to a CFG's nodes. */
struct node_state {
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

struct island {
	uint64_t address;
	uint32_t head;
};

/*
 * For code that is running while it is patched. Each page's patches then hold by themselves, so
 * that the code is sound with any of its pages written.
 */
struct running_code {
	address_vec exits; /* sorted; of the earlier trampolines, in which threads may still be */
	const bool *is_dropped; /* by function, or NULL: it is to have no hooks */
};

struct patch_sites {
	const struct running_code *running; /* or NULL; the caller sets this */
	const struct module *module;
	const struct cfg *cfg;
	VEC(struct node_state) states;
	VEC(struct island) islands;
	index_vec moves; /* in order, so that a failed attempt can be undone */
};

/* What a claim may resort to, cheapest at run time first. */
enum effort {
	EFFORT_LONG_JUMPS,
	EFFORT_ISLANDS,
	EFFORT_ANY, /* also moves calls, whose returns the processor then mispredicts */
};

void patch_sites_begin(struct patch_sites *sites, const struct module *module,
		       const struct call_graph *call_graph, const struct cfg *cfg);
void patch_sites_free(struct patch_sites *sites);

/*
 * Makes room for hooks at a node, or changes nothing and returns false. With `exclusive`, no branch
 * inside the function will pass the hooks that run before the instruction.
 */
bool patch_sites_claim(struct patch_sites *sites, uint32_t node, enum effort effort,
		       bool exclusive);

bool patch_sites_needs_jump(const struct patch_sites *sites, uint32_t node);

/* The address of a head's island, if it has no room for a long jump; otherwise 0. */
uint64_t patch_sites_island_of(const struct patch_sites *sites, uint32_t head);

/* The control-flow graph of one function and its fragments, with a node for each instruction. */
#pragma once

#include "user/plan/analysis/call_graph.h"
#include "user/plan/analysis/decode.h"

#define NO_NODE UINT32_MAX

struct node {
	struct instruction insn;
	uint32_t next, jump; /* successors inside the function, or NO_NODE */
	uint32_t callee; /* what a call or a leaving jump enters, or NO_FUNCTION */
	uint32_t predecessors; /* a way in that cannot be followed counts as several */
	bool reachable; /* only these are surely code, and so safe to probe */
	bool landing_pad, label;
	bool untouchable; /* the program reads it, or it is part of a split-stack prologue */
	bool at_call_level; /* with a link register: the stack is as a call finds or leaves it */
};

struct cfg {
	VEC(struct node) nodes; /* in address order */
	uint32_t entry;
	bool opaque; /* what it executes does not decode, so nothing in it may be probed */
	bool is_data; /* with `opaque`: because the program reads it */
	bool computes_jumps; /* it may jump to places inside it that are not marked as labels */
};

/* Replaces the contents of `cfg`, which starts out zeroed. */
void cfg_build(const struct module *module, const struct call_graph *call_graph, uint32_t function,
	       struct cfg *cfg);
void cfg_free(struct cfg *cfg);

/* Whether a probe there reports the stack pointer UNPUSHED_SLOT lower. */
static inline bool node_lowers_stack(const struct node *node)
{
	return HAS_LINK_REGISTER && !node->at_call_level;
}

/* Whether the instruction is a jump that may leave the function. */
static inline bool node_may_leave(const struct node *node)
{
	return (node->insn.kind == INSN_JUMP || node->insn.kind == INSN_BRANCH) &&
	       node->jump == NO_NODE && !(node->insn.flags & INSN_TABLE_JUMP);
}

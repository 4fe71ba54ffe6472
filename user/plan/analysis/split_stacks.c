#include "user/plan/analysis/split_stacks.h"

#include "user/plan/analysis/split_prologue.h"

/* In instructions, enough to run from __morestack_non_split to __morestack's indirect call. */
#define LONGEST_MORESTACK 128

static void mark_plumbing(struct graph_builder *builder, uint64_t address)
{
	uint32_t function = module_function_at(builder->module, address);

	if (function != NO_FUNCTION)
		facts_of(builder, function)->flags |= FACT_PLUMBING;
}

/* It and its helpers run on a new segment before the body does, and after it. */
static void study_morestack(struct graph_builder *builder, uint64_t address)
{
	struct call_graph *call_graph = builder->call_graph;
	struct instruction insn = { .kind = INSN_PLAIN };
	uint64_t body_return = 0;

	mark_plumbing(builder, address);
	for (int i = 0; i < LONGEST_MORESTACK && !(body_return && insn.kind == INSN_RETURN); i++) {
		decode_instruction(builder->module, address, &insn);
		address += insn.length;
		if (insn.kind == INSN_CALL && insn.flags & INSN_INDIRECT && !body_return)
			body_return = address;
		else if (insn.kind == INSN_CALL)
			mark_plumbing(builder, insn.target);
	}
	mark_plumbing(builder, body_return);
	call_graph->summary.body_return = call_graph->summary.body_return ?: body_return;
}

/*
 * Only a probe in a body shows which segment its calls are made on. A function that jumps to a body
 * does not end by its return, if that is on another segment.
 */
static void note_reference(struct graph_builder *builder, const struct reference *reference)
{
	uint32_t *from = &facts_of(builder, reference->from)->flags;
	uint32_t to = facts_of(builder, reference->to)->flags;

	if (reference->kind == EDGE_CALL && *from & FACT_SPLITS_STACK && !(to & FACT_PLUMBING))
		*from |= FACT_ADDRESS_TAKEN;
	if (reference->kind != EDGE_CALL && reference->to_start && to & FACT_SPLITS_STACK)
		*from |= FACT_JUMPS_UNKNOWN;
}

void split_stacks_find(struct graph_builder *builder)
{
	const struct module *module = builder->module;
	struct split_prologue prologue;
	bool any = false;

	for (uint32_t i = 0; i < module->own_count; i++) {
		uint32_t morestack;

		if (!split_prologue_read(module, module->functions.items[i].address, &prologue))
			continue;
		facts_of(builder, i)->flags |= FACT_SPLITS_STACK;
		if (facts_of(builder, i)->flags & FACT_CALLS_UNKNOWN)
			facts_of(builder, i)->flags |= FACT_ADDRESS_TAKEN;
		any = true;
		morestack = module_function_at(module, prologue.morestack);
		if (morestack != NO_FUNCTION &&
		    !(facts_of(builder, morestack)->flags & FACT_PLUMBING))
			study_morestack(builder, prologue.morestack);
	}
	for (size_t i = 0; any && i < builder->references.count; i++)
		note_reference(builder, &builder->references.items[i]);
}

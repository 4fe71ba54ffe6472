#include "user/plan/analysis/loaded_imports.h"

/* What a register holds before an instruction: an import's index, or one of these. */
#define ANYTHING NO_FUNCTION
#define NOTHING_YET (NO_FUNCTION - 1)

struct tracker {
	const struct module *module;
	struct cfg *cfg;
	uint8_t reg;
	uint32_t *held;
	index_vec pending;
};

static uint32_t loaded_import(const struct module *module, const struct instruction *insn)
{
	if (insn->kind != INSN_PLAIN || !(insn->flags & INSN_READS_SLOT) ||
	    insn->reg == NO_REGISTER)
		return NO_FUNCTION;
	return module_import_at(module, insn->target);
}

static void arrive(struct tracker *tracker, uint32_t index, uint32_t value)
{
	uint32_t *held = index == NO_NODE ? NULL : &tracker->held[index];

	if (!held || *held == value || *held == ANYTHING)
		return;
	*held = *held == NOTHING_YET ? value : ANYTHING;
	vec_push(&tracker->pending, index);
}

static void pass(struct tracker *tracker, uint32_t index)
{
	const struct node *node = &tracker->cfg->nodes.items[index];
	const struct instruction *insn = &node->insn;
	uint32_t value = tracker->held[index];

	if (insn->written & 1U << tracker->reg)
		value = insn->reg == tracker->reg ? loaded_import(tracker->module, insn) : ANYTHING;
	if (insn->kind == INSN_CALL && !(CALLEE_SAVED >> tracker->reg & 1))
		value = ANYTHING;
	arrive(tracker, node->next, value);
	arrive(tracker, node->jump, value);
	if (insn->kind != INSN_JUMP || !(insn->flags & INSN_INDIRECT))
		return;
	vec_each(other, &tracker->cfg->nodes)
		if (other->label)
			arrive(tracker, other - tracker->cfg->nodes.items, value);
}

static void track(const struct module *module, struct cfg *cfg, uint8_t reg)
{
	struct tracker tracker = { module, cfg, reg, allocate_array(uint32_t, cfg->nodes.count) };

	for (size_t i = 0; i < cfg->nodes.count; i++)
		tracker.held[i] = NOTHING_YET;
	arrive(&tracker, cfg->entry, ANYTHING);
	for (size_t i = 0; i < cfg->nodes.count; i++)
		if (cfg->nodes.items[i].landing_pad)
			arrive(&tracker, i, ANYTHING);
	while (tracker.pending.count)
		pass(&tracker, tracker.pending.items[--tracker.pending.count]);
	for (size_t i = 0; i < cfg->nodes.count; i++) {
		struct node *node = &cfg->nodes.items[i];

		if (node->insn.flags & INSN_INDIRECT && node->insn.reg == reg &&
		    tracker.held[i] < NOTHING_YET)
			node->callee = tracker.held[i];
	}
	vec_free(&tracker.pending);
	free(tracker.held);
}

void loaded_imports_resolve(const struct module *module, struct cfg *cfg)
{
	uint32_t registers = 0;

	vec_each(node, &cfg->nodes)
		if (loaded_import(module, &node->insn) != NO_FUNCTION)
			registers |= 1U << node->insn.reg;
	for (uint8_t reg = 0; reg < 32; reg++)
		if (registers >> reg & 1)
			track(module, cfg, reg);
}

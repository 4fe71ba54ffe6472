#include "user/plan/captures.h"

static const struct value_read result_reads[] = {
	{ READ_GENERAL, FOLLOW_NOTHING, RESULT_REGISTER },
	{ READ_GENERAL, FOLLOW_STRING, RESULT_REGISTER },
	{ READ_GENERAL, FOLLOW_STD_STRING, RESULT_REGISTER },
	{ READ_VECTOR },
	{ READ_EXTENDED },
};

uint16_t captures_result_kind(const struct layout *layout)
{
	const struct recipe *recipe = layout ? layout_recipe(layout) : NULL;

	for (size_t i = 0; recipe && recipe->count && i < ARRAY_SIZE(result_reads); i++)
		if (recipe->reads[0].source == result_reads[i].source &&
		    recipe->reads[0].follow == result_reads[i].follow)
			return 1 << i;
	return 0;
}

struct recipe captures_result_recipe(const struct plan *plan, uint16_t kinds)
{
	static const struct {
		enum result_kind kind;
		uint8_t source, reads;
	} counters[] = { { RESULT_CPU, READ_CPU, 1 },
			 { RESULT_FAULTS, READ_FAULTS, 2 },
			 { RESULT_MEMORY, READ_MEMORY, 3 } };
	struct recipe recipe = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(result_reads); i++)
		if (kinds >> i & 1)
			recipe.reads[recipe.count++] = result_reads[i];
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		for (uint16_t j = 0; kinds & counters[i].kind && j < counters[i].reads; j++)
			recipe.reads[recipe.count++] =
				(struct value_read){ counters[i].source, .index = j };
	/* The whole word that a variable lies in is surely mapped. */
	for (size_t i = 0; plan && kinds & RESULT_VARIABLES && i < plan->variables.count; i++)
		recipe.reads[recipe.count++] = (struct value_read){
			READ_GLOBAL,
			.distance = (int32_t)(plan->variables.items[i].address & -sizeof(uint64_t))
		};
	if (kinds & RESULT_STACK)
		recipe.reads[recipe.count++] = (struct value_read){ READ_FRAMES };
	return recipe;
}

bool captures_survive(const struct recipe *recipe, const struct instruction *insn)
{
	bool harmless = insn->flags & (INSN_PADDING | INSN_INERT) || insn->stack_growth > 0 ||
			insn->kind == INSN_JUMP || insn->kind == INSN_BRANCH;

	/* Of memory and of other registers, it is not known what an instruction writes. */
	for (uint32_t i = 0; i < recipe->count && !harmless; i++)
		if (recipe->reads[i].source < READ_CPU &&
		    (recipe->reads[i].source != READ_GENERAL || recipe->reads[i].follow ||
		     insn->written >> recipe->reads[i].index & 1))
			return false;
	return true;
}

#include "user/plan/captures.h"

#include "user/plan/planner.h"

static const struct value_read result_reads[] = {
	{ READ_GENERAL, FOLLOW_NOTHING, RESULT_REGISTER },
	{ READ_GENERAL, FOLLOW_STRING, RESULT_REGISTER },
	{ READ_GENERAL, FOLLOW_STD_STRING, RESULT_REGISTER },
	{ READ_VECTOR },
	{ READ_EXTENDED },
};

uint8_t captures_result_kind(const struct layout *layout)
{
	const struct recipe *recipe = layout ? layout_recipe(layout) : NULL;

	for (size_t i = 0; recipe && recipe->count && i < ARRAY_SIZE(result_reads); i++)
		if (recipe->reads[0].source == result_reads[i].source &&
		    recipe->reads[0].follow == result_reads[i].follow)
			return 1 << i;
	return 0;
}

struct recipe captures_result_recipe(uint8_t kinds)
{
	struct recipe recipe = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(result_reads); i++)
		if (kinds >> i & 1)
			recipe.reads[recipe.count++] = result_reads[i];
	return recipe;
}

bool captures_survive(const struct recipe *recipe, const struct instruction *insn)
{
	bool harmless = insn->flags & INSN_PADDING || insn->stack_growth > 0 ||
			insn->kind == INSN_JUMP || insn->kind == INSN_BRANCH;

	/* Of memory and of other registers, it is not known what an instruction writes. */
	for (uint32_t i = 0; i < recipe->count && !harmless; i++)
		if (recipe->reads[i].source != READ_GENERAL || recipe->reads[i].follow ||
		    insn->written >> recipe->reads[i].index & 1)
			return false;
	return true;
}

static bool spread_to_callers(struct planned_function *from, struct planned_function *to)
{
	return to->results_behind & ~from->results_behind &&
	       (from->results_behind |= to->results_behind);
}

static bool spread_to_callees(struct planned_function *from, struct planned_function *to)
{
	return from->results_within & ~to->results_within &&
	       (to->results_within |= from->results_within);
}

void captures_choose(struct planner *planner)
{
	struct plan *plan = planner->plan;
	uint32_t count = planner->module->functions.count;
	uint8_t jumping = 0, elsewhere = 0;

	if (!plan->layouts)
		return;
	/* What another module's functions return is not known here. */
	if (selection_wants_results(planner->selection) &&
	    selection_spans_modules(planner->selection))
		elsewhere = RESULT_WORD | RESULT_STRING | RESULT_VECTOR;
	for (uint32_t i = 0; i < count; i++) {
		struct planned_function *function = planned(planner, i);

		function->results_within = function->results_behind =
			captures_result_kind(function->result);
		function->results_behind |= i >= planner->module->own_count ? elsewhere : 0;
	}
	tail_calls_spread(planner, spread_to_callers);
	tail_calls_spread(planner, spread_to_callees);
	plan->pointer_results = elsewhere;
	for (uint32_t i = 0; i < count; i++) {
		plan->pointer_results |=
			planned(planner, i)->open ? planned(planner, i)->results_behind : 0;
		jumping |= facts(planner, i) & FACT_JUMPS_UNKNOWN ?
				   planned(planner, i)->results_within :
				   0;
	}
	for (uint32_t i = 0; i < count; i++) {
		planned(planner, i)->results_behind |=
			facts(planner, i) & FACT_JUMPS_UNKNOWN ? plan->pointer_results : 0;
		planned(planner, i)->results_within |= planned(planner, i)->open ? jumping : 0;
	}
	tail_calls_spread(planner, spread_to_callers);
	tail_calls_spread(planner, spread_to_callees);
}

#include "user/plan/captures.h"

#include "user/plan/planner.h"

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

void captures_find_variables(struct planner *planner)
{
	GElf_Sym symbol;

	for (size_t i = 0;
	     planner->is_program && i < planner->selection->observations.variables.count; i++) {
		const char *name = planner->selection->observations.variables.items[i];

		if (module_find_variable(planner->module, name, &symbol) && symbol.st_size &&
		    symbol.st_value % sizeof(uint64_t) + symbol.st_size <= sizeof(uint64_t) &&
		    symbol.st_value < INT32_MAX)
			vec_push(&planner->plan->variables,
				 { name, symbol.st_value, symbol.st_size });
	}
}

uint16_t captures_counters(struct planner *planner, const struct subject *function)
{
	struct filter_spec *filter = planner->selection->filter;
	uint32_t actions = 0;

	for (size_t i = 0; i < filter->triggers.count; i++)
		if (filter->triggers.items[i].actions &
			    (ACTION_READ_FAULTS | ACTION_READ_MEMORY | ACTION_BACKTRACE) &&
		    pattern_matches(&filter->triggered.items[i], function))
			actions |= filter->triggers.items[i].actions;
	return (planner->selection->observations.watches_cpu ? RESULT_CPU : 0) |
	       (planner->plan->variables.count ? RESULT_VARIABLES : 0) |
	       (actions & ACTION_READ_FAULTS ? RESULT_FAULTS : 0) |
	       (actions & ACTION_BACKTRACE ? RESULT_STACK : 0) |
	       (actions & ACTION_READ_MEMORY ? RESULT_MEMORY : 0);
}

void captures_choose(struct planner *planner)
{
	struct plan *plan = planner->plan;
	uint32_t count = planner->module->functions.count;
	uint16_t jumping = 0, elsewhere = 0;

	if (!selection_wants_readings(planner->selection))
		return;
	/* What another module's functions return is not known here. */
	if (selection_wants_results(planner->selection) &&
	    selection_spans_modules(planner->selection))
		elsewhere = RESULT_WORD | RESULT_STRING | RESULT_VECTOR;
	for (uint32_t i = 0; i < count; i++) {
		struct planned_function *function = planned(planner, i);

		function->results_within = function->results_behind =
			captures_result_kind(function->result) |
			(function->counters & ~RESULT_STACK);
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

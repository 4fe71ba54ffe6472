#include "user/plan/plan.h"

void plan_free(struct plan *plan)
{
	if (!plan)
		return;
	vec_free(&plan->sites);
	vec_free(&plan->returns);
	vec_free(&plan->return_probes);
	vec_free(&plan->jumps);
	vec_free(&plan->unwound);
	vec_free(&plan->data);
	layouts_free(plan->layouts);
	vec_free(&plan->variables);
	free(plan->functions);
	free(plan);
}

bool plan_sites_equal(const struct site *a, const struct site *b)
{
	return a->address == b->address && a->function == b->function && a->callee == b->callee &&
	       a->flags == b->flags && a->depth == b->depth && a->words == b->words &&
	       a->results == b->results && a->lowers_stack == b->lowers_stack;
}

bool plan_holds_data(const struct plan *plan, const struct site *site)
{
	return plan && ranges_touch(&plan->data, site->address, site->length);
}

const struct site *plan_site_at(const struct plan *plan, uint64_t address)
{
	return vec_find(&plan->sites, address);
}

const char *plan_problem_text(enum problem problem)
{
	static const char *const texts[] = {
		[PROBLEM_NONE] = "",
		[PROBLEM_UNDECODABLE] =
			"its code cannot be decoded, so its library calls are missing too",
		[PROBLEM_NO_INSTRUCTION] = "the kernel cannot probe the instruction that enters it",
		[PROBLEM_NO_STUB] = "it is called without a stub, which classic probes need",
		[PROBLEM_RETURNS_TWICE] = "it returns twice, which a uretprobe cannot survive",
		[PROBLEM_HOT_LOOP] = "it begins with a hot loop, so its probe was taken out",
		[PROBLEM_NO_ROOM] = "it is too small to patch; --engine=bpf can probe it",
		[PROBLEM_CALL_UNPATCHED] = "there was no room to patch some of the calls to it",
		[PROBLEM_COPIED] =
			"the program reads or copies its bytes, so its library calls are missing too",
		[PROBLEM_CHANGING] = "its code is writable, or is changed by the loader",
		[PROBLEM_TOO_MANY] =
			"the mcount engine cannot tell more than a million functions apart",
	};

	return texts[problem];
}

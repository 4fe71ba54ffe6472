/* user/plan/uprobe/uprobe_plan.h: which instructions get probes, and what each one means. */
#include "tests/unit/programs_x86_64.h"

#include "user/plan/planner.h"
#include "user/plan/uprobe/uprobe_plan.h"

#define SEEDS 2000
#define PATHS 4

asm(".pushsection .rodata\n"
    "framed:        endbr64; nopl 1(%rax,%rax)\n"
    "framed_push:   push %rbx; pop %rbx; ret\n"
    "framed_end:\n"

    "outer:         push %rbx\n"
    "outer_call:    call plain; inc %eax\n"
    "outer_branch:  jz 1f; pause; 1: pop %rbx; ret\n"
    "plain:         inc %eax; ret\n"
    "plain_end:\n"

    "top:           push %rbx; call middle; pop %rbx; ret\n"
    "middle:        sub $24, %rsp; call bottom\n"
    "middle_back:   call bottom; add $24, %rsp; ret\n"
    "bottom:        push %rbx; pop %rbx; ret\n"
    "bottom_end:\n"

    "looping:       dec %esi; jg looping; ret\n"
    "looping_end:\n"

    "garbled:       push %rbx; .byte 0x06; ret\n"
    "garbled_end:\n"
    ".popsection");

static struct plan *plan_for(struct program *program)
{
	return uprobe_plan_build(&program->module, &program->selection, true, &(index_vec){ 0 });
}

static void end(struct program *program, struct plan *plan)
{
	plan_free(plan);
	program_free(program);
}

static const struct site *expect_site(const struct plan *plan, uint64_t address, uint16_t flags)
{
	const struct site *site = plan_site_at(plan, address);

	assert_non_null(site);
	assert_int_equal(site->flags, flags);
	return site;
}

TEST(an_entry_probe_is_deferred_to_an_emulated_instruction)
{
	struct program program;
	struct plan *plan;

	LOAD(&program, LABEL(framed), LABEL(framed_end));
	plan = plan_for(&program);
	assert_int_equal(plan->sites.count, 1);
	assert_int_equal(
		expect_site(plan, AT(&program, framed_push), SITE_ENTRY | SITE_CHECKED)->probe,
		PROBE_EMULATED);
	end(&program, plan);
}

TEST(a_function_with_no_emulated_instruction_is_seen_in_its_caller)
{
	struct program program;
	struct plan *plan;

	LOAD(&program, LABEL(outer), LABEL(plain), LABEL(plain_end));
	plan = plan_for(&program);
	assert_int_equal(plan->functions[1].entry, ENTRY_AT_CALLERS);
	assert_int_equal(
		expect_site(plan, AT(&program, outer_call), SITE_CALL | SITE_ENTRY | SITE_CHECKED)
			->callee,
		1);
	expect_site(plan, AT(&program, outer_branch), 0);
	assert_int_equal(plan->sites.count, 2);
	end(&program, plan);
}

TEST(a_callees_entry_probe_shows_its_caller_and_the_return_before_it)
{
	struct program program;
	struct plan *plan;
	const struct return_point *point;

	LOAD(&program, LABEL(top), LABEL(middle), LABEL(bottom), LABEL(bottom_end));
	plan = plan_for(&program);
	point = vec_find(&plan->returns, AT(&program, middle_back));
	assert_non_null(point);
	assert_int_equal(point->flags, RETURN_IMPLIES_ENTRY | RETURN_COVERED);
	assert_int_equal(point->depth, 3);
	/* Its own return address, the 24 bytes, and the caller's return address. */
	assert_int_equal(expect_site(plan, AT(&program, bottom), SITE_ENTRY)->words, 5);
	vec_each(site, &plan->sites)
		assert_int_not_equal(site->function, 1);
	end(&program, plan);
}

TEST(a_separable_plan_implies_no_entry)
{
	struct program program;
	struct plan *plan;

	LOAD(&program, LABEL(top), LABEL(middle), LABEL(bottom), LABEL(bottom_end));
	program.selection.max_overhead = 0.05;
	plan = plan_for(&program);
	expect_site(plan, AT(&program, middle_back) - LONG_JUMP, SITE_ENTRY);
	vec_each(point, &plan->returns)
		assert_false(point->flags & RETURN_IMPLIES_ENTRY);
	end(&program, plan);
}

TEST(an_entry_inside_a_loop_is_marked)
{
	struct program program;
	struct plan *plan;

	LOAD(&program, LABEL(looping), LABEL(looping_end));
	plan = plan_for(&program);
	expect_site(plan, AT(&program, looping),
		    SITE_ENTRY | SITE_LOOPS | SITE_SHARED | SITE_CHECKED);
	end(&program, plan);
}

TEST(code_that_does_not_decode_gets_no_probe)
{
	struct program program;
	struct plan *plan;

	LOAD(&program, LABEL(garbled), LABEL(garbled_end));
	plan = plan_for(&program);
	assert_int_equal(plan->sites.count, 0);
	assert_int_equal(plan->functions[0].problem, PROBLEM_UNDECODABLE);
	end(&program, plan);
}

struct call {
	uint32_t function;
	int entries; /* how often the plan has shown that it began */
	int pushed;
};

/* The state along one path. The checks return what is wrong with the plan there, or NULL. */
struct walk {
	const struct plan *plan;
	struct call calls[RANDOM_FUNCTIONS];
	size_t depth;
	int unseen_return; /* 1 more than the instructions since a covered return, until a hit */
};

static const char *check_hit(struct walk *walk, const struct site *site,
			     const struct instruction *insn)
{
	struct call *call = &walk->calls[walk->depth];

	walk->unseen_return = 0;
	if (insn->probe == PROBE_REFUSED)
		return "a probe is on an instruction that the kernel refuses";
	if (!(site->flags & SITE_ENTRY))
		return NULL;
	call->entries += !(site->flags & SITE_LOOPS && call->entries);
	return site->function != call->function || site->depth * RETURN_SLOT != call->pushed ?
		       "an entry probe has the wrong function or depth" :
		       NULL;
}

static const char *check_step(struct walk *walk, uint64_t address, uint64_t next)
{
	const struct plan *plan = walk->plan;
	struct instruction insn = module_decode(plan->module, address);
	const struct site *site = plan_site_at(plan, address);
	const struct return_point *point =
		vec_find(&plan->returns, insn.kind == INSN_CALL ? address + insn.length : next);
	const char *fault = site ? check_hit(walk, site, &insn) : NULL;
	struct call *call = &walk->calls[walk->depth];

	if (walk->unseen_return && (insn.kind == INSN_SLOW || ++walk->unseen_return > EXIT_REACH))
		return "no probe follows soon after a covered return";
	call->pushed += insn.stack_growth;
	call->entries += insn.kind == INSN_CALL && point && point->flags & RETURN_IMPLIES_ENTRY;
	if ((insn.kind == INSN_RETURN || insn.kind == INSN_JUMP) && call->entries != 1 &&
	    (call->entries || !plan->functions[call->function].problem))
		return "a call has not passed exactly one entry probe";
	if (insn.kind == INSN_RETURN) {
		walk->depth -= walk->depth > 0;
		walk->unseen_return = point && point->flags & RETURN_COVERED;
	} else if (enters_function(&insn)) {
		walk->depth += insn.kind == INSN_CALL;
		walk->calls[walk->depth] =
			(struct call){ module_function_at(plan->module, insn.target),
				       site && site->flags & (SITE_CALL | SITE_TAIL) };
	}
	return fault;
}

static void check_random_programs(double max_overhead)
{
	size_t reported = 0;

	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct program program;
		struct plan *plan;
		uint64_t dice = seed;

		program_generate(&program, seed);
		program.selection.max_overhead = max_overhead;
		plan = plan_for(&program);
		for (int i = 0; i < PATHS; i++) {
			address_vec path = program_path(&program, draw(&dice, UINT64_MAX));
			struct walk walk = { plan };

			vec_each(at, &path) {
				const char *fault =
					check_step(&walk, *at, at < vec_last(&path) ? at[1] : 0);

				if (fault)
					fail_msg("seed %lu, path %d, at %#lx: %s", seed, i, *at,
						 fault);
			}
			vec_free(&path);
		}
		for (size_t i = 0; i < RANDOM_FUNCTIONS; i++)
			reported += plan->functions[i].problem != PROBLEM_NONE;
		end(&program, plan);
	}
	/* A function may be missed if the plan says so, but that must be the exception. */
	assert_in_range(reported, 0, SEEDS * RANDOM_FUNCTIONS / 100);
}

TEST(every_call_passes_one_entry_probe_and_every_covered_return_meets_a_probe)
{
	check_random_programs(0);
}

TEST(the_same_holds_for_separable_plans)
{
	check_random_programs(0.05);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_entry_probe_is_deferred_to_an_emulated_instruction),
		cmocka_unit_test(a_function_with_no_emulated_instruction_is_seen_in_its_caller),
		cmocka_unit_test(a_callees_entry_probe_shows_its_caller_and_the_return_before_it),
		cmocka_unit_test(a_separable_plan_implies_no_entry),
		cmocka_unit_test(an_entry_inside_a_loop_is_marked),
		cmocka_unit_test(code_that_does_not_decode_gets_no_probe),
		cmocka_unit_test(
			every_call_passes_one_entry_probe_and_every_covered_return_meets_a_probe),
		cmocka_unit_test(the_same_holds_for_separable_plans),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

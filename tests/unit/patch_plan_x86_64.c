/* user/plan/patch/patch_plan.h. The patches are applied and run, with a hook that only logs. */
#include "tests/unit/programs_x86_64.h"

#include "user/plan/patch/patch_plan.h"

#define SEEDS 2000
#define PATHS 4
#define AREA_ADDRESS (4UL * CODE_ADDRESS)

uint32_t hook_log[1 << 16], *hook_log_end;
void log_hook(void);
uint64_t call_code(uint64_t bits, int rounds, const void *code);

asm(".pushsection .text\n"
    "log_hook:  pushfq; push %rax; push %rcx\n"
    "           mov hook_log_end(%rip), %rax; mov 32(%rsp), %ecx; mov %ecx, (%rax)\n"
    "           addq $4, hook_log_end(%rip)\n"
    "           pop %rcx; pop %rax; popfq; ret $136\n"
    "call_code: xor %eax, %eax; jmp *%rdx\n"
    ".section .rodata\n"
    "roomy:        mov $1, %eax\n"
    "roomy_middle: mov $2, %ecx\n"
    "roomy_last:   mov $3, %edx; ret\n"
    "roomy_end:\n"

    "caller:       mov $1, %eax\n"
    "caller_call:  call tiny\n"
    "caller_back:  mov $2, %ecx; mov $3, %edx; ret\n"
    "tiny:         ret\n"
    "tiny_end:\n"

    "looping:      inc %eax\n"
    "looping_head: add $1000, %eax; dec %esi; jg looping_head; mov $3, %edx; ret\n"
    "looping_end:\n"

    "cramped:      ret\n"
    "cramped_end:\n"
    ".popsection");

struct patched {
	struct plan *plan;
	range_vec ranges; /* of the patches */
};

static struct patched apply_patches(struct program *program)
{
	const uint64_t hook = (uintptr_t)log_hook, bias = (uintptr_t)program->memory;
	struct patches patches = { 0 };
	struct patched patched = { patch_plan_build(&program->module, &program->selection, true, 0,
						    NULL, &patches) };
	byte_vec bytes = patches_place(&patches, (__u64[]){ hook, hook, hook, hook, hook },
				       bias + AREA_ADDRESS, bias);

	memcpy(program->memory + AREA_ADDRESS, bytes.items, patches.area.count);
	for (const struct patch_header *patch = (void *)(bytes.items + patches.area.count);
	     patch->length; patch = (void *)((char *)(patch + 1) + patch->length)) {
		uint64_t start = CODE_ADDRESS + patch->offset;

		memcpy(program->memory + start, patch + 1, patch->length);
		vec_push(&patched.ranges, { start, start + patch->length });
	}
	vec_sort_by_key(&patched.ranges);
	vec_free(&bytes);
	patches_free(&patches);
	return patched;
}

static void end(struct program *program, struct patched *patched)
{
	plan_free(patched->plan);
	vec_free(&patched->ranges);
	program_free(program);
}

static uint64_t run(const struct program *program, uint64_t bits)
{
	hook_log_end = hook_log;
	return call_code(bits, LOOP_ROUNDS, program->memory + CODE_ADDRESS);
}

/* The hooks of the last run: a function's digit for its entry, and a dot for a return. */
static const char *logged(bool with_returns)
{
	static char text[ARRAY_SIZE(hook_log) + 1];
	char *at = text;

	for (const uint32_t *word = hook_log; word < hook_log_end; word++) {
		uint32_t kind = *word & HOOK_KIND_MASK;

		if (kind >= HOOK_FIRST_FUNCTION)
			*at++ = (char)('0' + kind - HOOK_FIRST_FUNCTION);
		else if (with_returns)
			*at++ = kind == HOOK_RETURN ? '.' : '?';
	}
	*at = 0;
	return text;
}

TEST(the_entry_and_the_return_each_get_a_jump)
{
	struct program program;
	struct patched patched;

	LOAD(&program, LABEL(roomy), LABEL(roomy_end));
	patched = apply_patches(&program);
	assert_int_equal(patched.ranges.count, 2);
	assert_int_equal(patched.ranges.items[0].start, AT(&program, roomy));
	assert_int_equal(patched.ranges.items[1].start, AT(&program, roomy_last));
	assert_false(ranges_touch(&patched.ranges, AT(&program, roomy_middle), LONG_JUMP));
	assert_int_equal(run(&program, 0), 1);
	assert_string_equal(logged(true), "0.");
	end(&program, &patched);
}

TEST(a_function_too_small_to_patch_is_hooked_around_its_call)
{
	struct program program;
	struct patched patched;

	LOAD(&program, LABEL(caller), LABEL(tiny), LABEL(tiny_end));
	patched = apply_patches(&program);
	assert_int_equal(patched.plan->functions[1].entry, ENTRY_AT_CALLERS);
	assert_false(ranges_touch(&patched.ranges, AT(&program, tiny), 1));
	assert_non_null(vec_find(&patched.ranges, AT(&program, caller_call)));
	assert_non_null(vec_find(&patched.ranges, AT(&program, caller_back)));
	/* It is still a call, so the return address is the original one. */
	assert_int_equal(program.memory[AT(&program, caller_call)], 0xe8);
	assert_int_equal(run(&program, 0), 1);
	assert_string_equal(logged(true), "01..");
	end(&program, &patched);
}

TEST(a_loop_into_the_first_five_bytes_does_not_pass_the_entry_hook)
{
	struct program program;
	struct patched patched;

	LOAD(&program, LABEL(looping), LABEL(looping_end));
	patched = apply_patches(&program);
	assert_true(ranges_touch(&patched.ranges, AT(&program, looping_head), 1));
	assert_int_equal(run(&program, 0), 1 + 1000 * LOOP_ROUNDS);
	assert_string_equal(logged(true), "0.");
	end(&program, &patched);
}

TEST(a_function_with_no_room_and_unknown_callers_is_reported)
{
	struct program program;
	struct patched patched;

	LOAD(&program, LABEL(cramped), LABEL(cramped_end));
	patched = apply_patches(&program);
	assert_int_equal(patched.ranges.count, 0);
	assert_int_equal(patched.plan->functions[0].problem, PROBLEM_NO_ROOM);
	end(&program, &patched);
}

/* The digits of the functions that a path enters. */
static char *entries_on(const struct program *program, uint64_t bits)
{
	address_vec path = program_path(program, bits);
	VEC(char) text = { 0 };

	vec_push(&text, '0');
	vec_each(at, &path) {
		struct instruction insn = module_decode(&program->module, *at);

		if (enters_function(&insn))
			vec_push(&text, '0' + module_function_at(&program->module, insn.target));
	}
	vec_push(&text, 0);
	vec_free(&path);
	return text.items;
}

static void drop_reported(char *entries, const struct plan *plan)
{
	char *kept = entries;

	for (; *entries; entries++)
		if (!plan->functions[*entries - '0'].problem)
			*kept++ = *entries;
	*kept = 0;
}

static void check_ranges(const struct program *original, const range_vec *ranges, uint64_t seed)
{
	struct instruction insn;

	for (size_t i = 1; i < ranges->count; i++)
		if (ranges->items[i].start < ranges->items[i - 1].end)
			fail_msg("seed %lu: two patches overlap", seed);
	for (uint64_t at = CODE_ADDRESS; at < original->module.end; at += insn.length) {
		const struct range *range;

		insn = module_decode(&original->module, at);
		if (insn.kind == INSN_SLOW && ranges_touch(ranges, at, insn.length))
			fail_msg("seed %lu: the immovable instruction at %#lx is patched", seed,
				 at);
		range = vec_floor(ranges, at + insn.length - 1);
		if (insn.kind == INSN_CALL && range && range->end > at + insn.length)
			fail_msg("seed %lu: a patch covers the return address %#lx", seed,
				 at + insn.length);
	}
}

/* A patch over the target of a branch would crash the run, or change its hash of the path. */
TEST(patched_code_takes_the_same_path_and_reports_each_call_once)
{
	size_t reported = 0;

	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct program original, program;
		struct patched patched;
		uint64_t dice = seed;

		program_generate(&original, seed);
		program_generate(&program, seed);
		patched = apply_patches(&program);
		check_ranges(&original, &patched.ranges, seed);
		for (int i = 0; i < PATHS; i++) {
			uint64_t bits = draw(&dice, UINT64_MAX), hash = run(&original, bits);
			char *wanted = entries_on(&original, bits), *seen;

			if (run(&program, bits) != hash)
				fail_msg("seed %lu, path %d: the result differs", seed, i);
			seen = text_copy(logged(false));
			drop_reported(wanted, patched.plan);
			drop_reported(seen, patched.plan);
			if (strcmp(seen, wanted) != 0)
				fail_msg("seed %lu, path %d: hooks %s for calls %s", seed, i, seen,
					 wanted);
			free(seen);
			free(wanted);
		}
		for (size_t i = 0; i < RANDOM_FUNCTIONS; i++)
			reported += patched.plan->functions[i].problem != PROBLEM_NONE;
		end(&program, &patched);
		program_free(&original);
	}
	/* Giving up is allowed for a function that is too small, but must be the exception. */
	assert_in_range(reported, 0, SEEDS * RANDOM_FUNCTIONS / 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_entry_and_the_return_each_get_a_jump),
		cmocka_unit_test(a_function_too_small_to_patch_is_hooked_around_its_call),
		cmocka_unit_test(a_loop_into_the_first_five_bytes_does_not_pass_the_entry_hook),
		cmocka_unit_test(a_function_with_no_room_and_unknown_callers_is_reported),
		cmocka_unit_test(patched_code_takes_the_same_path_and_reports_each_call_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

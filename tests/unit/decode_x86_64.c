/* arch/instruction.h, on x86-64 code. */
#include "tests/unit/unit.h"

#include "arch/instruction.h"
#include "user/base/memory.h"

#define HERE 0x1000
#define CODE(bytes) (const uint8_t *)(bytes), sizeof(bytes) - 1

enum {
	CARRY = 0x1,
	ZERO = 0x40,
	SIGN = 0x80,
	OVERFLOW = 0x800
};

static const struct sample {
	const char *text;
	const uint8_t *code;
	size_t length;
	enum instruction_kind kind;
	enum probe_class probe;
	int32_t stack_growth;
} samples[] = {
	{ "push rbp", CODE("\x55"), INSN_PLAIN, PROBE_EMULATED, 8 },
	{ "push r15", CODE("\x41\x57"), INSN_PLAIN, PROBE_EMULATED, 8 },
	{ "push imm", CODE("\x6a\x01"), INSN_PLAIN, PROBE_STEPPED, 8 },
	{ "pop rbx", CODE("\x5b"), INSN_PLAIN, PROBE_STEPPED, -8 },
	{ "sub rsp, 24", CODE("\x48\x83\xec\x18"), INSN_PLAIN, PROBE_STEPPED, 24 },
	{ "sub rsp, -128", CODE("\x48\x83\xec\x80"), INSN_PLAIN, PROBE_STEPPED, -128 },
	{ "add rsp, 4096", CODE("\x48\x81\xc4\x00\x10\x00\x00"), INSN_PLAIN, PROBE_STEPPED, -4096 },
	{ "nop", CODE("\x90"), INSN_PLAIN, PROBE_EMULATED },
	{ "nop of 4", CODE("\x0f\x1f\x40\x00"), INSN_PLAIN, PROBE_WIDE_NOP },
	{ "nop of 5", CODE("\x0f\x1f\x44\x00\x00"), INSN_PLAIN, PROBE_REFUSED },
	{ "nop of 10", CODE("\x66\x66\x0f\x1f\x84\x00\x00\x00\x00\x00"), INSN_PLAIN,
	  PROBE_REFUSED },
	{ "cs nop of 10", CODE("\x66\x2e\x0f\x1f\x84\x00\x00\x00\x00\x00"), INSN_PLAIN,
	  PROBE_REFUSED },
	{ "lea rsi, [rsi]", CODE("\x48\x8d\x74\x26\x00"), INSN_PLAIN, PROBE_REFUSED },
	{ "jmp +1 of 5", CODE("\xe9\x01\x00\x00\x00"), INSN_JUMP, PROBE_EMULATED },
	{ "jmp +0 of 5", CODE("\xe9\x00\x00\x00\x00"), INSN_JUMP, PROBE_REFUSED },
	{ "jmp +0 of 2", CODE("\xeb\x00"), INSN_JUMP, PROBE_EMULATED },
	{ "rdsspq", CODE("\xf3\x48\x0f\x1e\xc8"), INSN_PLAIN, PROBE_REFUSED },
	{ "vprotd, of XOP", CODE("\x8f\xe8\x78\xc2\xc1\x07"), INSN_PLAIN, PROBE_REFUSED },
	{ "endbr64", CODE("\xf3\x0f\x1e\xfa"), INSN_PLAIN, PROBE_STEPPED },
	{ "mov eax, edi", CODE("\x89\xf8"), INSN_PLAIN, PROBE_STEPPED },
	{ "lock add", CODE("\xf0\x83\x07\x01"), INSN_PLAIN, PROBE_REFUSED },
	{ "vaddpd zmm", CODE("\x62\xf1\xfd\x48\x58\xc1"), INSN_PLAIN, PROBE_REFUSED },
	{ "call", CODE("\xe8\x10\x00\x00\x00"), INSN_CALL, PROBE_EMULATED },
	{ "call rax", CODE("\xff\xd0"), INSN_CALL, PROBE_STEPPED },
	{ "jmp", CODE("\xeb\x10"), INSN_JUMP, PROBE_EMULATED },
	{ "je", CODE("\x74\x10"), INSN_BRANCH, PROBE_EMULATED },
	{ "jne far", CODE("\x0f\x85\x00\x01\x00\x00"), INSN_BRANCH, PROBE_EMULATED },
	{ "ret", CODE("\xc3"), INSN_RETURN, PROBE_STEPPED },
	{ "syscall", CODE("\x0f\x05"), INSN_SLOW, PROBE_REFUSED },
	{ "rep movsb", CODE("\xf3\xa4"), INSN_SLOW, PROBE_REFUSED },
	{ "int3", CODE("\xcc"), INSN_SLOW, PROBE_REFUSED },
	{ "ud2", CODE("\x0f\x0b"), INSN_TRAP, PROBE_REFUSED },
	{ "ud1", CODE("\x67\x0f\xb9\x40\x02"), INSN_TRAP, PROBE_REFUSED },
	{ "nothing", CODE("\x06"), INSN_INVALID, PROBE_REFUSED },
};

static struct instruction decode(const uint8_t *code, size_t size)
{
	struct instruction insn;

	arch_decode(code, size, HERE, &insn);
	return insn;
}

static uint32_t flags_of(const uint8_t *code, size_t size)
{
	return decode(code, size).flags & ~INSN_FAULTLESS;
}

/* The second round is answered from the shapes that the first one left behind. */
TEST(instructions_are_classified)
{
	const char *misread = "";

	for (size_t i = 0; i < 2 * ARRAY_SIZE(samples); i++) {
		const struct sample *sample = &samples[i % ARRAY_SIZE(samples)];
		struct instruction insn = decode(sample->code, sample->length);

		if (insn.length != sample->length || insn.kind != sample->kind ||
		    insn.probe != sample->probe || insn.stack_growth != sample->stack_growth)
			misread = sample->text;
	}
	assert_string_equal(misread, "");
}

TEST(instruction_that_is_cut_short_is_invalid)
{
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++)
		for (size_t size = 1; size < samples[i].length; size++)
			assert_int_equal(decode(samples[i].code, size).kind, INSN_INVALID);
}

/* A Zydis that knows APX must give the whole length; one that does not must not guess. */
TEST(newer_instruction_is_whole_or_invalid)
{
	static const struct sample newer[] = {
		{ "mov r16d, imm", CODE("\xd5\x10\xb8\x55\x55\x55\x55") },
		{ "add ecx, eax, imm", CODE("\x62\xf4\x74\x18\x81\xc0\x55\x55\x55\x55") },
		{ "vaddps zmm0, zmm0, [rax+r16]", CODE("\x62\xf1\x78\x48\x58\x04\x00") },
	};

	for (size_t i = 0; i < ARRAY_SIZE(newer); i++) {
		struct instruction insn = decode(newer[i].code, newer[i].length);

		assert_true(insn.kind == INSN_INVALID || insn.length == newer[i].length);
		assert_int_equal(insn.probe, PROBE_REFUSED);
	}
}

TEST(targets_count_from_the_next_instruction)
{
	struct instruction slot = decode(CODE("\xff\x15\x20\x00\x00\x00"));
	struct instruction lea = decode(CODE("\x48\x8d\x3d\xf0\xff\xff\xff"));

	assert_int_equal(decode(CODE("\xe8\x10\x00\x00\x00")).target, HERE + 5 + 0x10);
	assert_int_equal(decode(CODE("\xe8\xf0\xff\xff\xff")).target, HERE + 5 - 0x10);
	assert_int_equal(decode(CODE("\xeb\xfe")).target, HERE);
	assert_int_equal(slot.target, HERE + 6 + 0x20);
	assert_int_equal(slot.flags, INSN_INDIRECT | INSN_READS_SLOT);
	assert_int_equal(lea.target, HERE + 7 - 0x10);
	assert_int_equal(lea.flags, INSN_NAMES_ADDRESS | INSN_FAULTLESS);
	assert_int_equal(lea.written, 1 << 7);
}

TEST(stack_moves_of_unknown_size_are_flagged)
{
	assert_int_equal(flags_of(CODE("\x48\x83\xe4\xe0")), INSN_STACK_UNKNOWN); /* and */
	assert_int_equal(flags_of(CODE("\x48\x29\xc4")), INSN_STACK_UNKNOWN); /* sub rax */
	assert_int_equal(flags_of(CODE("\xc9")), INSN_STACK_UNKNOWN | INSN_STACK_SHRINKS);
	assert_int_equal(flags_of(CODE("\x48\x89\xfc")), INSN_STACK_UNKNOWN | INSN_LOADS_STACK);
	assert_int_equal(flags_of(CODE("\x48\x8b\x27")), INSN_STACK_UNKNOWN | INSN_FETCHES_STACK);
}

TEST(only_arithmetic_in_registers_is_faultless)
{
	assert_true(decode(CODE("\x01\xf7")).flags & INSN_FAULTLESS); /* add edi, esi */
	assert_true(decode(CODE("\x55")).flags & INSN_FAULTLESS); /* push rbp */
	assert_false(decode(CODE("\x01\x37")).flags & INSN_FAULTLESS); /* add [rdi], esi */
	assert_false(decode(CODE("\xf7\xfe")).flags & INSN_FAULTLESS); /* idiv esi */
	assert_false(decode(CODE("\xff\x17")).flags & INSN_FAULTLESS); /* call [rdi] */
	assert_false(decode(CODE("\xf2\x0f\x5e\xc1")).flags & INSN_FAULTLESS); /* divsd */
	assert_false(decode(CODE("\xc5\xf8\x77")).flags & INSN_FAULTLESS); /* vzeroupper */
}

TEST(random_bytes_decode_within_bounds_and_alike_each_time)
{
	for (int round = 0; round < 50000; round++) {
		uint64_t bytes[] = { next_random(), next_random() };
		size_t size = next_random() % sizeof(bytes) + 1;
		struct instruction first = decode((uint8_t *)bytes, size);
		struct instruction again = decode((uint8_t *)bytes, size);

		assert_in_range(first.length, 1, size);
		assert_int_equal(again.length, first.length);
		assert_int_equal(again.kind, first.kind);
		assert_int_equal(again.target, first.target);
	}
}

TEST(branches_follow_the_flags)
{
	assert_true(arch_branch_taken((const uint8_t *)"\x74", ZERO)); /* je */
	assert_false(arch_branch_taken((const uint8_t *)"\x0f\x85", ZERO)); /* jne */
	assert_true(arch_branch_taken((const uint8_t *)"\x77", 0)); /* ja */
	assert_false(arch_branch_taken((const uint8_t *)"\x77", CARRY));
	assert_true(arch_branch_taken((const uint8_t *)"\x3e\x7c", SIGN)); /* jl, with a hint */
	assert_false(arch_branch_taken((const uint8_t *)"\x7c", SIGN | OVERFLOW));
}

TEST(indirect_operands_are_taken_apart)
{
	struct operand operand;

	assert_true(arch_indirect_operand(CODE("\x41\xff\xd4"), &operand)); /* call r12 */
	assert_int_equal(operand.base, 12);
	assert_false(operand.in_memory);
	assert_true(arch_indirect_operand(CODE("\xff\x54\xcb\xf8"), &operand)); /* [rbx+rcx*8-8] */
	assert_true(operand.in_memory);
	assert_int_equal(operand.base, 3);
	assert_int_equal(operand.index, 1);
	assert_int_equal(operand.scale, 8);
	assert_int_equal(operand.displacement, -8);
	assert_false(arch_indirect_operand(CODE("\xe8\x00\x00\x00\x00"), &operand));
}

TEST(stubs_of_each_linker_give_their_slot)
{
	assert_int_equal(arch_stub_slot(CODE("\xff\x25\x10\x00\x00\x00"), HERE), HERE + 6 + 0x10);
	assert_int_equal(arch_stub_slot(CODE("\xf3\x0f\x1e\xfa\xf2\xff\x25\x10\x00\x00\x00"), HERE),
			 HERE + 11 + 0x10);
	assert_int_equal(
		arch_stub_slot(CODE("\x41\xbb\x01\x00\x00\x00\xff\x25\x10\x00\x00\x00"), HERE),
		HERE + 12 + 0x10);
	assert_int_equal(arch_stub_slot(CODE("\x55\xff\x25\x10\x00\x00\x00"), HERE), 0);
}

TEST(return_addresses_are_recognised)
{
	static const uint8_t code[] = { 0x90, 0xe8, 0, 0, 0, 0, 0x90, 0xff, 0xd0 };

	for (size_t size = 0; size <= sizeof(code); size++)
		assert_int_equal(arch_follows_call(code + size, size), size == 6 || size == 9);
	assert_true(arch_is_signal_return(CODE("\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05")));
	assert_false(arch_is_signal_return(CODE("\x48\xc7\xc0\x3c\x00\x00\x00\x0f\x05")));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(instructions_are_classified),
		cmocka_unit_test(instruction_that_is_cut_short_is_invalid),
		cmocka_unit_test(newer_instruction_is_whole_or_invalid),
		cmocka_unit_test(targets_count_from_the_next_instruction),
		cmocka_unit_test(stack_moves_of_unknown_size_are_flagged),
		cmocka_unit_test(only_arithmetic_in_registers_is_faultless),
		cmocka_unit_test(random_bytes_decode_within_bounds_and_alike_each_time),
		cmocka_unit_test(branches_follow_the_flags),
		cmocka_unit_test(indirect_operands_are_taken_apart),
		cmocka_unit_test(stubs_of_each_linker_give_their_slot),
		cmocka_unit_test(return_addresses_are_recognised),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

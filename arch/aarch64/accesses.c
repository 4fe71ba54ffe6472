#include "arch/accesses.h"

#include "arch/aarch64/encoding.h"

const uint8_t arch_stack_register = STACK_POINTER, arch_frame_register = FRAME_POINTER;
const uint8_t arch_argument_registers[] = { 0, 1, 2, 3, 4, 5, 6, 7, NO_REGISTER };

static uint8_t register_m(uint32_t word)
{
	return bits(word, 16, 5);
}

static uint8_t unless_zero(uint8_t reg)
{
	return reg == STACK_POINTER ? NO_REGISTER : reg;
}

static void describe_transfer(uint32_t word, bool loads, unsigned size, struct access *access)
{
	bool is_vector = bits(word, 26, 1);

	access->base = register_n(word);
	access->size = size;
	access->overwrites = !loads;
	if (is_vector)
		return;
	access->read = loads ? 0 : 1U << register_d(word);
	if (size == sizeof(uint64_t)) {
		access->kind = loads ? ACCESS_LOAD : ACCESS_STORE;
		access->to = unless_zero(register_d(word));
	}
}

static void describe_single(uint32_t word, struct access *access)
{
	unsigned size = bits(word, 26, 1) && bits(word, 23, 1) ? 16 : 1U << bits(word, 30, 2);

	describe_transfer(word, bits(word, 22, 2), size, access);
	if (bits(word, 24, 1))
		access->displacement = (int64_t)bits(word, 10, 12) * size;
	else if (bits(word, 21, 1)) /* without an index, it is atomic */
		access->index =
			bits(word, 10, 2) == 2 ? unless_zero(register_m(word)) : NO_REGISTER;
	else if (bits(word, 10, 2) != 1) /* which adds it afterwards */
		access->displacement = signed_bits(word, 12, 9);
	access->repeats = !bits(word, 24, 1) && bits(word, 10, 1);
}

static void describe_pair(uint32_t word, struct access *access)
{
	unsigned size = bits(word, 26, 1) ? 4U << bits(word, 30, 2) : 4U << bits(word, 31, 1);

	describe_transfer(word, bits(word, 22, 1), size, access);
	if (access->kind != ACCESS_OTHER)
		access->second = unless_zero(bits(word, 10, 5));
	access->size = 2 * size;
	if (bits(word, 23, 2) != 1)
		access->displacement = signed_bits(word, 15, 7) * size;
	access->repeats = bits(word, 23, 1);
}

static void describe_other_memory(uint32_t word, struct access *access)
{
	access->base = register_n(word);
	access->size = 1;
	access->repeats = true;
	access->read = 1U << register_d(word);
}

static void describe_constant_sum(uint32_t word, struct access *access)
{
	int64_t amount = (int64_t)bits(word, 10, 12) << (bits(word, 22, 1) ? 12 : 0);

	access->read = 1U << register_n(word);
	access->kind = bits(word, 29, 1) ? ACCESS_DIFFERENCE : ACCESS_SUM;
	access->to = register_d(word);
	access->base = register_n(word);
	access->displacement = bits(word, 30, 1) ? -amount : amount;
}

static void describe_two(uint32_t word, enum access_kind kind, struct access *access)
{
	access->read = 1U << register_n(word) | 1U << register_m(word);
	access->kind = kind;
	access->to = unless_zero(register_d(word));
	access->base = unless_zero(register_n(word));
	access->index = unless_zero(register_m(word));
}

static void describe_arithmetic(uint32_t word, struct access *access)
{
	if ((word & 0x1f800000) == 0x11000000) {
		describe_constant_sum(word, access);
	} else if ((word & 0x1f000000) == 0x0b000000) { /* add, sub */
		describe_two(word, bits(word, 30, 1) ? ACCESS_DIFFERENCE : ACCESS_SUM, access);
	} else if ((word & 0xffe0ffe0) == 0xaa0003e0) { /* mov */
		describe_two(word, ACCESS_SUM, access);
		access->base = access->index;
		access->index = NO_REGISTER;
	} else if ((word & 0x7fe00c00) == 0x1a800000) { /* csel */
		describe_two(word, ACCESS_CHOICE, access);
	} else if ((word & 0x7fe00000) == 0x52800000) { /* movz */
		access->kind = ACCESS_SUM;
		access->to = unless_zero(register_d(word));
		access->displacement = bits(word, 5, 16);
	} else {
		access->read = 1U << register_n(word) | 1U << register_m(word);
	}
}

void arch_decode_access(const uint8_t *code, const struct instruction *insn, struct access *access)
{
	uint32_t word = insn->length == WIDTH ? word_at(code) : NOP;

	*access = (struct access){ ACCESS_OTHER, NO_REGISTER, NO_REGISTER,
				   NO_REGISTER,	 NO_REGISTER, .written = insn->written };
	if (insn->flags & INSN_INDIRECT) {
		access->read = 1U << register_n(word);
	} else if (insn->kind == INSN_RETURN) {
		access->read = 1U << LINK_REGISTER;
	} else if (insn->kind != INSN_PLAIN || insn->flags & (INSN_PADDING | INSN_INERT)) {
		return;
	} else if (is_adr(word) || is_adrp(word)) {
		access->kind = ACCESS_SUM;
		access->to = unless_zero(register_d(word));
		access->displacement = (int64_t)insn->target;
	} else if ((word & 0x3b000000) == 0x18000000) { /* a literal */
		describe_transfer(word, true, 4U << bits(word, 30, 2), access);
		access->base = NO_REGISTER;
		access->displacement = (int64_t)insn->target;
	} else if ((word & 0x3a000000) == 0x38000000) {
		describe_single(word, access);
	} else if ((word & 0x3a000000) == 0x28000000) {
		describe_pair(word, access);
	} else if ((word & 0x0a000000) == 0x08000000) {
		describe_other_memory(word, access);
	} else {
		describe_arithmetic(word, access);
	}
}

bool arch_fetches_return_address(const uint8_t *code, const struct instruction *insn,
				 int64_t depth __attribute__((unused)),
				 bool has_frame_pointer __attribute__((unused)),
				 struct access *place)
{
	uint32_t word = insn->length == WIDTH ? word_at(code) : NOP;

	if (register_n(word) != LINK_REGISTER && register_m(word) != LINK_REGISTER)
		return false;
	arch_decode_access(code, insn, place);
	if (place->base != LINK_REGISTER)
		return false;
	place->size = 0;
	return true;
}

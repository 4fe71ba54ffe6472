/*
 * One instruction is replaced by one jump, which needs no landing mark. Trampolines are not guarded
 * by BTI, so an indirect jump out of one is accepted wherever the original jump or call would be.
 */
#include "arch/patching.h"

#include <elf.h>
#include <sys/mman.h>

#include "arch/aarch64/encoding.h"

#define B 0x14000000U
#define BL 0x94000000U
#define ADRP 0x90000000U
#define ADD_IMMEDIATE 0x91000000U
#define JUMP_FIELD 0x03ffffffU
#define ADRP_FIELD 0x60ffffe0U
#define CALLS (1U << 21) /* what tells blr from br */
#define NO_FIELD (-1)

#define SNIPPET(field, target, ...)                                                              \
	snippet_of((const uint32_t[]){ __VA_ARGS__ }, sizeof((const uint32_t[]){ __VA_ARGS__ }), \
		   field, target)

const uint32_t arch_guard_property = GNU_PROPERTY_AARCH64_FEATURE_1_AND;
const uint32_t arch_guard_feature = GNU_PROPERTY_AARCH64_FEATURE_1_BTI;
const int arch_guard_protection = PROT_BTI;

/* `field` counts instructions. */
static struct snippet snippet_of(const uint32_t *words, size_t length, int field, uint64_t target)
{
	struct snippet snippet = { .length = length, .has_field = field != NO_FIELD };

	memcpy(snippet.bytes, words, length);
	if (snippet.has_field) {
		snippet.field = snippet.origin = field * WIDTH;
		snippet.target = target;
	}
	return snippet;
}

static void set_distance(uint8_t *field, uint64_t distance)
{
	uint32_t word = word_at(field), pages = distance >> PAGE_BITS;

	if (is_adrp(word))
		word = (word & ~ADRP_FIELD) | bits(pages, 0, 2) << 29 | bits(pages, 2, 19) << 5;
	else
		word = (word & ~JUMP_FIELD) | (distance / WIDTH & JUMP_FIELD);
	memcpy(field, &word, sizeof(word));
}

void arch_aim(uint8_t *field, uint64_t origin, uint64_t target)
{
	uint64_t kept = is_adrp(word_at(field)) ? UINT64_MAX << PAGE_BITS : UINT64_MAX;

	set_distance(field, (target & kept) - (origin & kept));
}

void arch_shift(uint8_t *field, uint64_t amount)
{
	uint32_t word = word_at(field);

	set_distance(field, amount + (is_adrp(word) ? (uint64_t)adr_distance(word) << PAGE_BITS :
						      (uint64_t)(word & JUMP_FIELD) * WIDTH));
}

bool arch_is_landing_mark(const uint8_t *code, const struct instruction *insn)
{
	return insn->length == WIDTH && (is_bti(word_at(code)) || signs_link(word_at(code)));
}

bool arch_is_short(const struct instruction *insn)
{
	return insn->kind == INSN_BRANCH;
}

bool arch_can_move(const uint8_t *code, const struct instruction *insn)
{
	if (insn->kind == INSN_INVALID || insn->kind == INSN_SLOW || insn->kind == INSN_TRAP ||
	    insn->flags & INSN_IMMOVABLE || arch_is_landing_mark(code, insn) ||
	    is_literal_load(word_at(code)))
		return false;
	/* By the time of the jump, the link register holds the return address. */
	if (insn->kind == INSN_CALL && insn->flags & INSN_INDIRECT)
		return insn->reg != LINK_REGISTER && register_d(word_at(code)) != LINK_REGISTER;
	return !is_adr(word_at(code)) || insn->written;
}

struct snippet arch_jump(uint64_t target)
{
	return SNIPPET(0, target, B);
}

static struct snippet load_address(uint32_t reg, uint64_t address)
{
	return SNIPPET(0, address, ADRP | reg,
		       ADD_IMMEDIATE | bits(address, 0, PAGE_BITS) << 10 | reg << 5 | reg);
}

/* The opposite branch, over the next instruction. */
static uint32_t skip_unless(uint32_t word)
{
	uint32_t distance = (tests_bit(word) ? 0x3fffU : 0x7ffffU) << 5;

	return ((word & ~distance) | 2 << 5) ^ (tests_register(word) ? 1U << 24 : 1);
}

struct snippet arch_move(const uint8_t *code, const struct instruction *insn)
{
	uint32_t word = word_at(code);

	if (insn->flags & INSN_INDIRECT)
		return SNIPPET(NO_FIELD, 0, word & ~CALLS);
	if (insn->kind == INSN_BRANCH)
		return SNIPPET(1, insn->target, skip_unless(word), B);
	if (insn->kind == INSN_CALL || insn->kind == INSN_JUMP)
		return arch_jump(insn->target);
	if (is_adr(word))
		return load_address(register_d(word), insn->address + adr_distance(word));
	return SNIPPET(is_adrp(word) ? 0 : NO_FIELD, insn->target, word);
}

bool arch_can_redirect(const struct instruction *insn)
{
	return insn->kind == INSN_CALL;
}

struct snippet arch_redirect(const uint8_t *code __attribute__((unused)),
			     const struct instruction *insn, uint64_t target)
{
	return SNIPPET(0, target, insn->kind == INSN_CALL ? BL : B);
}

struct snippet arch_short_jump(uint64_t from, uint64_t to)
{
	return SNIPPET(NO_FIELD, 0, B | ((to - from) / WIDTH & JUMP_FIELD));
}

struct snippet arch_nothing(uint8_t length __attribute__((unused)))
{
	return SNIPPET(NO_FIELD, 0, NOP);
}

struct snippet arch_push_return(uint64_t address)
{
	return load_address(LINK_REGISTER, address);
}

struct snippet arch_call_hook(uint64_t slot, int32_t word)
{
	struct snippet snippet =
		SNIPPET(3, slot, 0xa9bf7bf0, /* stp x16, x30, [sp, #-16]! */
			0x52800010 | bits(word, 0, 16) << 5, /* mov w16, #low */
			0x72a00010 | bits(word, 16, 16) << 5, /* movk w16, #high, lsl 16 */
			ADRP | LINK_REGISTER,
			0xf94003de | bits(slot, 3, 9) << 10, /* ldr x30, [x30, #offset] */
			0xd63f03c0, /* blr x30 */
			0xa8c17bf0); /* ldp x16, x30, [sp], #16 */

	snippet.steps[0] = (struct stack_step){ WIDTH, 16 };
	return snippet;
}

struct snippet arch_reentry(const uint8_t *start)
{
	return SNIPPET(NO_FIELD, 0, B | 2, signs_link(word_at(start)) ? word_at(start) : NOP);
}

#include "arch/patching.h"

#include "arch/x86_64/shape.h"
#include "mcount-compat/abi/runtime_abi.h"

#define MODRM_EXTENSION 0x38

const uint32_t arch_guard_property, arch_guard_feature;
const int arch_guard_protection;

static struct snippet snippet_of(const uint8_t *bytes, uint8_t length, uint8_t field,
				 uint64_t target)
{
	struct snippet snippet = { .length = length, field != 0, field, length, target };

	memcpy(snippet.bytes, bytes, length);
	return snippet;
}

void arch_aim(uint8_t *field, uint64_t origin, uint64_t target)
{
	uint32_t distance = target - origin;

	memcpy(field, &distance, sizeof(distance));
}

void arch_shift(uint8_t *field, uint64_t amount)
{
	uint32_t distance;

	memcpy(&distance, field, sizeof(distance));
	arch_aim(field, 0, distance + amount);
}

static bool is_direct(const struct instruction *insn)
{
	return insn->flags & INSN_ENTERS_THUNK ||
	       (insn->kind >= INSN_CALL && insn->kind != INSN_RETURN &&
		!(insn->flags & INSN_INDIRECT));
}

bool arch_is_landing_mark(const uint8_t *code, const struct instruction *insn)
{
	return insn->length == 4 && !memcmp(code, "\xf3\x0f\x1e\xfa", 4);
}

bool arch_is_short(const struct instruction *insn)
{
	return is_direct(insn) && insn->length < LONG_JUMP;
}

bool arch_can_move(const uint8_t *code, const struct instruction *insn)
{
	/* The kernel, a debugger or a signal handler may care where these are. */
	return insn->kind != INSN_INVALID && insn->kind != INSN_SLOW && insn->kind != INSN_TRAP &&
	       !(insn->flags & INSN_IMMOVABLE) && !arch_is_landing_mark(code, insn);
}

struct snippet arch_jump(uint64_t target)
{
	return snippet_of((const uint8_t[LONG_JUMP]){ 0xe9 }, LONG_JUMP, 1, target);
}

struct snippet arch_move(const uint8_t *code, const struct instruction *insn)
{
	struct snippet snippet = snippet_of(code, insn->length, 0, 0);
	const struct shape *shape = shape_find(code, insn->length);
	int32_t distance;

	if (!shape) /* the file has been rewritten since the instruction was decoded */
		return snippet;
	if (is_direct(insn) && insn->kind == INSN_BRANCH)
		return snippet_of((const uint8_t[6]){ 0x0f, 0x80 | (shape->opcode & 0x0f) }, 6, 2,
				  insn->target);
	if (is_direct(insn))
		return arch_jump(insn->target);
	if (insn->kind == INSN_CALL && insn->flags & INSN_RETPOLINE) /* what the call leads to */
		return snippet_of(code + SHORT_JUMP, insn->length - SHORT_JUMP - LONG_JUMP, 0, 0);
	if (insn->kind == INSN_CALL)
		snippet.bytes[shape->modrm_offset] =
			(code[shape->modrm_offset] & ~MODRM_EXTENSION) | 4 << 3;
	if (shape->relative_offset) {
		memcpy(&distance, code + shape->relative_offset, sizeof(distance));
		snippet.has_field = true;
		snippet.field = shape->relative_offset;
		snippet.target = insn->address + insn->length + distance;
	}
	return snippet;
}

bool arch_can_redirect(const struct instruction *insn)
{
	return insn->length >= LONG_JUMP && insn->length <= LONG_JUMP + 1 &&
	       (is_direct(insn) || insn->flags & INSN_READS_SLOT);
}

struct snippet arch_redirect(const uint8_t *code, const struct instruction *insn, uint64_t target)
{
	/* The prefix that linkers pad a call with, when they take its pointer away. */
	static const uint8_t padded_call[] = { 0x67, 0xe8, 0, 0, 0, 0 };

	return snippet_of(is_direct(insn) ? code : padded_call, insn->length, insn->length - 4,
			  target);
}

struct snippet arch_short_jump(uint64_t from, uint64_t to)
{
	return snippet_of((const uint8_t[]){ 0xeb, to - from - SHORT_JUMP }, SHORT_JUMP, 0, 0);
}

struct snippet arch_nothing(uint8_t length)
{
	static const uint8_t five[] = { 0x0f, 0x1f, 0x44, 0, 0 };
	struct snippet snippet = { .length = length };

	memset(snippet.bytes, 0x66, length);
	memcpy(snippet.bytes + length - sizeof(five), five, sizeof(five));
	return snippet;
}

struct snippet arch_push_return(uint64_t address)
{
	/* push %rax, twice; lea address(%rip), %rax; mov %rax, 8(%rsp); pop %rax */
	static const uint8_t code[] = { 0x50, 0x50, 0x48, 0x8d, 0x05, 0,    0,	 0,
					0,    0x48, 0x89, 0x44, 0x24, 0x08, 0x58 };
	struct snippet snippet = snippet_of(code, sizeof(code), 5, address);

	snippet.origin = 9;
	snippet.steps[0] = (struct stack_step){ 1, RETURN_SLOT };
	snippet.steps[1] = (struct stack_step){ 2, 2 * RETURN_SLOT };
	return snippet;
}

struct snippet arch_call_hook(uint64_t slot, int32_t word)
{
	/* lea -128(%rsp), %rsp; push $word; call *slot(%rip), which pops both again */
	static const uint8_t code[] = { 0x48, 0x8d, 0x64, 0x24, 0x80, 0x68, 0, 0,
					0,    0,    0xff, 0x15, 0,    0,    0, 0 };
	struct snippet snippet = snippet_of(code, sizeof(code), 12, slot);

	memcpy(snippet.bytes + 6, &word, sizeof(word));
	snippet.steps[0] = (struct stack_step){ 5, HOOK_RED_ZONE };
	snippet.steps[1] = (struct stack_step){ 10, HOOK_RED_ZONE + RETURN_SLOT };
	return snippet;
}

/* Nothing is needed: the runtime calls the hook's return address. */
struct snippet arch_reentry(const uint8_t *start __attribute__((unused)))
{
	return (struct snippet){ 0 };
}

/*
 * Decodes x86-64. A large program has millions of instructions but only some thousands of shapes,
 * so Zydis sees each shape once and a trie answers from then on, many times faster.
 */
#include <stdlib.h>

#include "arch/x86_64/shape.h"

/* Children are tagged pointers: odd for a shape, even for a further level. */
struct level {
	uintptr_t next[256];
};

static struct level root;

/* Remembering is only a shortcut, so it may silently fail for lack of memory. */
static void remember(const uint8_t *code, size_t length, const struct shape *shape)
{
	struct level *level = &root;
	struct shape *copy;

	for (size_t i = 0; i + 1 < length; i++) {
		if (!level->next[code[i]])
			level->next[code[i]] = (uintptr_t)calloc(1, sizeof(*level));
		level = (struct level *)level->next[code[i]];
		if (!level || (uintptr_t)level & 1)
			return;
	}
	copy = level->next[code[length - 1]] ? NULL : malloc(sizeof(*copy));
	if (copy) {
		*copy = *shape;
		level->next[code[length - 1]] = (uintptr_t)copy | 1;
	}
}

static const struct shape *recall(const uint8_t *code, size_t size)
{
	uintptr_t next = (uintptr_t)&root;

	for (size_t i = 0; i < size && next && !(next & 1); i++)
		next = ((const struct level *)next)->next[code[i]];
	return next & 1 ? (const struct shape *)(next - 1) : NULL;
}

static int64_t read_value(const uint8_t *code, uint8_t size)
{
	unsigned spare = 64 - 8 * size;
	uint64_t value = 0;

	if (size == 4)
		memcpy(&value, code, 4);
	else
		for (int i = 0; i < size; i++)
			value |= (uint64_t)code[i] << 8 * i;
	return (int64_t)(value << spare) >> spare;
}

static const struct shape *learn(const uint8_t *code, size_t size)
{
	static struct shape fresh;

	if (!shape_describe(code, size, &fresh))
		return NULL;
	if (fresh.length)
		remember(code, fresh.length, &fresh);
	return &fresh;
}

const struct shape *shape_find(const uint8_t *code, size_t size)
{
	const struct shape *shape = recall(code, size) ?: learn(code, size);

	return shape && shape->fixed.length <= size ? shape : NULL;
}

void arch_decode(const uint8_t *code, size_t size, uint64_t address, struct instruction *insn)
{
	const struct shape *shape = recall(code, size) ?: learn(code, size);
	int64_t value;

	if (!shape || shape->fixed.length > size) {
		*insn = (struct instruction){ address, .length = 1, .probe = PROBE_REFUSED };
		return;
	}
	*insn = shape->fixed;
	insn->address = address;
	if (!shape->value_size)
		return;
	value = read_value(code + shape->value_offset, shape->value_size);
	if (!value && shape->refused_if_zero)
		insn->probe = PROBE_REFUSED;
	if (shape->growth_sign)
		insn->stack_growth = (int32_t)(value * shape->growth_sign);
	else
		insn->target = value + (shape->value_is_relative ? address + insn->length : 0);
}

bool arch_indirect_operand(const uint8_t *code, size_t size, struct operand *operand)
{
	struct decoded decoded;
	const ZydisDecodedOperand *source = &decoded.operands[0];

	if (!zydis_decode(code, size, &decoded) || !decoded.insn.operand_count_visible)
		return false;
	if (source->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		*operand = (struct operand){ zydis_register_number(source->reg.value), NO_REGISTER,
					     .scale = 1 };
		return true;
	}
	if (source->type != ZYDIS_OPERAND_TYPE_MEMORY)
		return false;
	*operand = (struct operand){
		.base = zydis_register_number(source->mem.base),
		.index = zydis_register_number(source->mem.index),
		.scale = source->mem.scale ?: 1,
		.in_memory = true,
		.relative = source->mem.base == ZYDIS_REGISTER_RIP,
		.displacement = (int32_t)source->mem.disp.value,
	};
	if (operand->relative)
		operand->displacement += decoded.insn.length;
	return !zydis_has_segment_base(source);
}

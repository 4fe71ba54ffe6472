/* Calls into Zydis, which alone parses x86-64 instructions. None of this is thread-safe. */
#pragma once

#include <Zydis/Zydis.h>

#include "arch/instruction.h"

#define STACK_POINTER 4

struct decoded {
	ZydisDecodedInstruction insn;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]; /* the visible ones first */
};

/* Both return false for bytes that are no instruction, or one that Zydis does not know. */
bool zydis_decode(const uint8_t *code, size_t size, struct decoded *decoded);

/* Finds only the mnemonic, the category and the raw fields, which is several times faster. */
bool zydis_decode_minimal(const uint8_t *code, size_t size, ZydisDecodedInstruction *insn);

/* The number, in encoding order, of the general register that this is a part of; or NO_REGISTER. */
uint8_t zydis_register_number(ZydisRegister reg);

/* Whether a memory operand counts from the base of FS or GS. Other segments have none. */
bool zydis_has_segment_base(const ZydisDecodedOperand *operand);

/* Whether the instruction has this legacy prefix, even to no effect. */
bool zydis_has_prefix(const ZydisDecodedInstruction *insn, uint8_t prefix);

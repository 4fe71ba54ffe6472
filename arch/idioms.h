/* Runs of instructions that mean something else than they do one by one. */
#pragma once

#include "arch/instruction.h"

/* No retpoline is longer, nor does its first instruction lead further. */
#define LONGEST_RETPOLINE 32

/*
 * If the decoded call or jump at `code` begins a retpoline, makes it one instruction that stands
 * for it all: a return, or a jump or a call through a register.
 */
bool arch_decode_retpoline(const uint8_t *code, size_t size, struct instruction *insn);

/* Whether these bytes, which a function begins by jumping over, are a signature and no code. */
bool arch_is_prologue_data(const uint8_t *code, size_t size);

/* Whether a jump may skip an instruction's first bytes, a prefix that is never probed. */
bool arch_can_skip(const uint8_t *code, size_t bytes);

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

/* The registers in which a split-stack prologue gives __morestack its sizes, one bit each. */
extern const uint32_t arch_split_stack_registers;

/* Decodes a module's instructions, and corrects the result with what is known of the module. */
#pragma once

#include "arch/accesses.h"
#include "user/symbols/module.h"

/* The function or import that a call or jump enters at its start, or NO_FUNCTION. */
uint32_t destination_of(const struct module *module, const struct instruction *insn);

/* Decodes the instruction at an address; it is INSN_INVALID outside the module's code. */
void decode_instruction(const struct module *module, uint64_t address, struct instruction *insn);

/* What a decoded instruction does with addresses. This is slower than decoding it. */
static inline struct access decode_access(const struct module *module,
					  const struct instruction *insn)
{
	struct access access;

	arch_decode_access(module_code(module, insn->address).at, insn, &access);
	return access;
}

/* As arch_indirect_operand(), but also for a call or a jump by way of a retpoline. */
bool indirect_operand_of(const struct module *module, uint64_t address, struct operand *operand);

/*
 * Keeps probes off an instruction where they would do harm. A USDT probe is no padding, and the
 * kernel lets no other uprobe share one that has a semaphore. Under a uprobe, an instruction that
 * the loader relocates would run as it is in the file.
 */
void spare_instruction(const struct module *module, struct instruction *insn);

/* Makes a call or a jump to a retpoline elsewhere the return or the indirect one that it means. */
void see_through_thunk(const struct module *module, uint32_t callee, struct instruction *insn);

/* Compilers write neither retpolines nor split-stack prologues for aarch64. */
#include "arch/idioms.h"

const uint32_t arch_split_stack_registers;

bool arch_decode_retpoline(const uint8_t *code __attribute__((unused)),
			   size_t size __attribute__((unused)),
			   struct instruction *insn __attribute__((unused)))
{
	return false;
}

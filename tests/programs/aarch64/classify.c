/* Runs on any processor. For each line "ADDRESS WORD", prints what the decoder makes of it. */
#include <inttypes.h>
#include <stdio.h>

#include "arch/instruction.h"

int main(void)
{
	static const char *const kinds[] = { "invalid", "plain", "slow",   "trap",
					     "call",	"jump",	 "branch", "return" };
	struct instruction insn;
	uint64_t address;
	uint32_t word;

	while (scanf("%" SCNx64 " %" SCNx32, &address, &word) == 2) {
		arch_decode((const uint8_t *)&word, sizeof(word), address, &insn);
		printf("%s %" PRIu64 " %d %d %" PRIu32 "\n", kinds[insn.kind], insn.target,
		       insn.stack_growth, !!(insn.flags & INSN_STACK_UNKNOWN), insn.written);
	}
	return 0;
}

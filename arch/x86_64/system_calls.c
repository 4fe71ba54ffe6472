#include "arch/system_calls.h"

#include <string.h>

const uint8_t arch_system_call[] = { 0x0f, 0x05 };
const size_t arch_system_call_length = sizeof(arch_system_call);
const uint8_t arch_call_number_register = 0;

bool arch_sets_call_number(const uint8_t *code, size_t size, uint32_t *number)
{
	static const struct {
		const char *opcode;
		size_t constant_bytes;
	} moves[] = { { "\xb8", 4 }, { "\x48\xc7\xc0", 4 }, { "\xb0", 1 } }; /* to eax, rax, al */

	for (size_t i = 0; i < sizeof(moves) / sizeof(moves[0]); i++) {
		size_t length = strlen(moves[i].opcode);

		if (size < length + moves[i].constant_bytes ||
		    memcmp(code, moves[i].opcode, length) != 0)
			continue;
		*number = 0;
		memcpy(number, code + length, moves[i].constant_bytes);
		return true;
	}
	return false;
}

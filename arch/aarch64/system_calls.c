#include "arch/system_calls.h"

#include <string.h>

/* movz w8 or x8, with no shift. */
#define MOVE_MASK 0x7fe0001f
#define MOVE_TO_NUMBER 0x52800008

const uint8_t arch_system_call[] = { 0x01, 0x00, 0x00, 0xd4 };
const size_t arch_system_call_length = sizeof(arch_system_call);
const uint8_t arch_call_number_register = 8;

bool arch_sets_call_number(const uint8_t *code, size_t size, uint32_t *number)
{
	uint32_t word;

	if (size < sizeof(word))
		return false;
	memcpy(&word, code, sizeof(word));
	*number = word >> 5 & 0xffff;
	return (word & MOVE_MASK) == MOVE_TO_NUMBER;
}

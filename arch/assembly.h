/* Operands in assembly language, which is how a USDT probe says where its arguments are. */
#pragma once

#include "arch/instruction.h"

/* The sum of the displacement and the registers, or with `in_memory` what is stored there. */
struct written_operand {
	int64_t displacement;
	uint8_t base, index, scale; /* general registers, or NO_REGISTER */
	uint8_t shift; /* how many low bits of the register are not part of it */
	bool in_memory;
	char symbol[256]; /* whose address is to be added; or empty */
};

/* Fails for what is no constant, no general register and no plain address. */
bool arch_parse_operand(const char *text, struct written_operand *operand);

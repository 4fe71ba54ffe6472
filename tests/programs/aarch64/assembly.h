#pragma once

#include "scenario.h"

#define FUNCTION(name, body)                                                                \
	asm(".pushsection .text; .arch armv8.5-a; .p2align 2; .globl " #name "\n"           \
	    ".type " #name ", %function\n" #name ":\n" body "\n.size " #name ", . - " #name \
	    "\n.popsection")

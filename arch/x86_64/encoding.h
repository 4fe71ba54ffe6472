/* The layout of an x86-64 instruction's bytes, and what the kernel's uprobes make of them. */
#pragma once

#include "arch/instruction.h"

#define STACK_POINTER 4
#define ALL_BUT_STACK_POINTER (0xffffU & ~(1U << STACK_POINTER))

struct encoding {
	uint8_t map; /* 0 for one-byte opcodes; 1, 2 and 3 behind 0f, 0f 38 and 0f 3a */
	uint8_t opcode, modrm;
	uint8_t prefix_count;
	uint8_t shape_length; /* the bytes before the displacement and the immediate */
	uint8_t displacement_size;
	uint8_t known_length; /* set for the instructions that Capstone 4 cannot be trusted with */
	bool narrow, repeated, no_track; /* prefixes 66, f2 or f3, and 3e */
	bool refused_prefix;
	bool wide; /* REX.W */
};

/* Returns false if the bytes end too early. */
bool encoding_parse(const uint8_t *code, size_t size, struct encoding *encoding);

/* Whether this is a string instruction under a repeat prefix. */
bool encoding_repeats(const struct encoding *encoding);

enum probe_class encoding_probe_class(const struct encoding *encoding, const uint8_t *code,
				      size_t length);

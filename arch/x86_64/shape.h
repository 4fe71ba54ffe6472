/* An instruction's *shape*: what its bytes before any displacement or immediate say about it. */
#pragma once

#include "arch/x86_64/zydis.h"

/* An instruction without its operand values, and where to find them. */
struct shape {
	struct instruction fixed;
	uint8_t length; /* of the bytes that decide the shape; 0 if it is not worth remembering */
	uint8_t value_offset, value_size;
	bool value_is_relative;
	int8_t growth_sign; /* the value, times this, is the stack growth */
	bool refused_if_zero; /* with a value of 0, it must not be probed */
	uint8_t opcode;
	uint8_t modrm_offset; /* 0 if there is none */
	uint8_t relative_offset; /* likewise, of a displacement from the instruction pointer */
};

/* Returns false if the bytes do not decode. */
bool shape_describe(const uint8_t *code, size_t size, struct shape *shape);

/* decode.c: the same, but remembered. Returns NULL, or a shape that lasts until the next call. */
const struct shape *shape_find(const uint8_t *code, size_t size);

/* uprobes.c: sets `fixed.probe` and `refused_if_zero`, once the rest is known. */
void shape_classify_probe(const struct decoded *decoded, struct shape *shape);

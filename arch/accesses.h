/* What an instruction does with addresses, for following one from register to register. */
#pragma once

#include "arch/instruction.h"

enum access_kind {
	ACCESS_OTHER,
	ACCESS_SUM, /* `to` gets `base` + `index` + `displacement` */
	ACCESS_CHOICE, /* `to` gets `base` or `index` */
	ACCESS_DIFFERENCE, /* compares or subtracts what it reads */
	ACCESS_LOAD, /* `to` gets a pointer's worth of memory, and `second` the next */
	ACCESS_STORE, /* the reverse */
};

/* Registers have the numbers of struct instruction, or are NO_REGISTER. */
struct access {
	uint8_t kind;
	uint8_t to, second;
	uint8_t base, index; /* of the sum, or of the address in memory */
	uint8_t size; /* how many bytes of memory it reads or writes; 0 for none */
	bool overwrites; /* it writes them without reading them */
	bool repeats; /* and then it goes on, as a string instruction does */
	int64_t displacement; /* one from the instruction pointer is made absolute */
	uint32_t read; /* registers that it takes a value from, not an address; one bit each */
	uint32_t written; /* as in struct instruction, which may only guess */
};

/* Slower than arch_decode(), whose result it takes. */
void arch_decode_access(const uint8_t *code, const struct instruction *insn, struct access *access);

/*
 * A quick test of whether an instruction may fetch its function's return address, if `depth` bytes
 * have been pushed. If so, sets where from: memory if `size` is set, or else the register `base`.
 */
bool arch_fetches_return_address(const uint8_t *code, const struct instruction *insn, int64_t depth,
				 bool has_frame_pointer, struct access *place);

extern const uint8_t arch_stack_register, arch_frame_register;

/* The registers of the integer arguments, in order, and then NO_REGISTER. */
extern const uint8_t arch_argument_registers[];

/* The machine code that moves instructions out of a function and calls the mcount runtime. */
#pragma once

#include "arch/instruction.h"

#define LONG_JUMP 5
#define SHORT_JUMP 2

/* How far a short jump reaches, from its own address. */
#define SHORT_BACK 126
#define SHORT_AHEAD 129

/* A few instructions, with at most one 32-bit distance to `target` that is yet to be filled in. */
struct snippet {
	uint8_t bytes[24];
	uint8_t length;
	uint8_t field; /* where the distance goes; 0 if there is none */
	uint8_t origin; /* where it counts from */
	uint64_t target;
	struct stack_step {
		uint8_t at; /* 0 in one that is not used */
		uint8_t growth; /* in bytes, since the snippet's start */
	} steps[2];
};

/* Whether arch_move() can do its job. For a call, that is the jump that remains of it. */
bool arch_can_move(const uint8_t *code, const struct instruction *insn);
struct snippet arch_move(const uint8_t *code, const struct instruction *insn);

/* Whether a direct jump or branch reaches only as far as a short jump. */
bool arch_is_short(const struct instruction *insn);

/* Whether it is an indirect jump's or call's landing mark, which must stay where it is. */
bool arch_is_landing_mark(const uint8_t *code, const struct instruction *insn);

/* The same call or long branch, at the same length, to another place. */
bool arch_can_redirect(const struct instruction *insn);
struct snippet arch_redirect(const uint8_t *code, const struct instruction *insn, uint64_t target);

struct snippet arch_jump(uint64_t target);
struct snippet arch_short_jump(uint64_t from, uint64_t to);
struct snippet arch_nothing(uint8_t length);

/* Pushes an address as a call would. */
struct snippet arch_push_return(uint64_t address);

/* Calls the runtime through the pointer at `slot`, and changes no register, flag or red zone. */
struct snippet arch_call_hook(uint64_t slot, int32_t word);

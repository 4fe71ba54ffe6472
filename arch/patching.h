/* The machine code that moves instructions out of a function and calls the mcount runtime. */
#pragma once

#include "arch/instruction.h"

/* A few instructions, with at most one distance to `target` that is yet to be filled in. */
struct snippet {
	uint8_t bytes[28];
	uint8_t length;
	bool has_field;
	uint8_t field; /* where the distance goes */
	uint8_t origin; /* where it counts from */
	uint64_t target;
	struct stack_step {
		uint8_t at; /* 0 in one that is not used */
		uint8_t growth; /* in bytes, since the snippet's start */
	} steps[2];
};

/* Sets a field so that it leads to `target`, if it counts from `origin`. */
void arch_aim(uint8_t *field, uint64_t origin, uint64_t target);

/* Moves a field's target. The amount is in whole pages, unless the field is a jump's. */
void arch_shift(uint8_t *field, uint64_t amount);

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

/* Leaves a return address where a call would. */
struct snippet arch_push_return(uint64_t address);

/* Calls the runtime through the pointer at `slot`, and changes no register, flag or red zone. */
struct snippet arch_call_hook(uint64_t slot, int32_t word);

/* Follows an intercept's hook, so that the runtime can call the rest of the function at `start`. */
struct snippet arch_reentry(const uint8_t *start);

/* Code whose GNU property has this feature is mapped with this further protection, if any. */
extern const uint32_t arch_guard_property, arch_guard_feature;
extern const int arch_guard_protection;

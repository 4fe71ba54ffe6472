/* One step of a stack walk: finds a caller's registers by call-frame information. */
#pragma once

#include "arch/unwinding.h"
#include "user/symbols/module.h"

/* A process, as a walk sees it. Code is read from the modules, so probes and patches do no harm. */
struct walked_process {
	void *context;

	/* The module with code at an address, and its load bias; NULL if there is none. */
	struct module *(*locate)(void *context, uint64_t address, uint64_t *bias);

	/* A copy of the stack, which may be empty. */
	uint64_t stack_address;
	const void *stack;
	size_t stack_size;

	/* Or NULL. Reads a word that is not in the copy. */
	bool (*read)(void *context, uint64_t address, uint64_t *word);

	/* Or NULL. Moves a task that is in a trampoline to the instruction that this stands for. */
	bool (*leave_trampoline)(void *context, uint64_t *address, uint64_t *sp);

	/* Or 0. What signal handlers return to, if that is in no module. */
	uint64_t signal_return;
};

struct stack_frame {
	uint64_t address; /* where its code goes on: a return address, unless `interrupted` */
	struct module *module; /* or NULL */
	uint64_t bias;
	uint64_t sp;
	uint64_t cfa; /* the stack pointer once it has returned; 0 in the last frame, if unknown */
	uint64_t signature; /* a hash of its caller's registers, which a call does not change */
	bool interrupted; /* it is the first frame, or a signal arrived in it */
	bool is_signal_return; /* a signal trampoline; the next frame may be on another stack */
	bool unsure; /* its code has no known start: its frame pointer may skip some callers */
};

/* An address, in the module's own terms, inside the instruction that a frame is executing. */
static inline uint64_t stack_frame_place(const struct stack_frame *frame)
{
	return frame->address - frame->bias - !frame->interrupted;
}

enum rule_outcome {
	RULE_NONE, /* the module does not describe the place */
	RULE_FAILED, /* a register or a word of memory was not to be had */
	RULE_FIRST, /* the frame has no caller */
	RULE_APPLIED,
};

/* Sets the frame's `cfa` as soon as that is known, and `is_signal_return` if it is one. */
enum rule_outcome frame_rules_apply(const struct walked_process *process, struct stack_frame *frame,
				    const struct registers *own, struct registers *caller);

bool frame_rules_read(const struct walked_process *process, uint64_t address, uint64_t *word);

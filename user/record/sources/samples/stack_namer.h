/* Unwinds the user stacks of samples and waits, and turns them into the values of events. */
#pragma once

#include "user/store/catalog.h"
#include "user/store/event_values/samples.h"
#include "user/symbols/stack_walk.h"

/* To be zeroed, but for the first two members. */
struct stack_namer {
	struct catalog *catalog;
	/* Or NULL. The path of what is mapped at an address that is in no module, or NULL. */
	const char *(*path_at)(void *context, uint64_t address);
	stack_frame_vec frames; /* of the last walk */
	struct sample sample; /* likewise; the caller adds what no stack shows */
	struct table texts; /* by the address of a module or a function: 1 more than its text */
	struct value_builder builder;
};

/*
 * Fills `frames` and `sample`. Without registers the stack is empty. `signatures` is the task's
 * own: it holds those of its stack before, outermost first, and gets the new ones.
 */
void stack_namer_walk(struct stack_namer *namer, const struct walked_process *process,
		      const struct registers *registers, address_vec *signatures);

/* An instant event with `sample`. Its values last until the next call. */
struct event stack_namer_event(struct stack_namer *namer, enum topic topic, uint64_t time);
void stack_namer_free(struct stack_namer *namer);

/* Stores that there are samples, and how they were taken. */
void samples_note_clock(struct catalog *catalog, uint64_t period, bool is_user_only);
void samples_note_losses(struct catalog *catalog, uint64_t lost);

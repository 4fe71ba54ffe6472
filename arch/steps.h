/* What the engines read in the unwinder's functions, at each step of an exception. */
#pragma once

#include "arch/abi/intercepts.h"
#include "arch/traits.h"

/* Where a step's value is: an argument, or the word `offset` bytes past where that points. */
struct step_value {
	__u8 argument;
	__u8 in_memory;
	__u16 offset;
};

static inline struct step_value step_value_of(enum intercept step)
{
	return (struct step_value){ step == INTERCEPT_THROW,
				    step == INTERCEPT_RAISE || step == INTERCEPT_RESUME,
				    step == INTERCEPT_RESUME ? CURSOR_STACK_POINTER : 0 };
}

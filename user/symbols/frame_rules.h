/* Works out a caller's registers from the call-frame information of its callee. */
#pragma once

#include "user/symbols/stack_walk.h"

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

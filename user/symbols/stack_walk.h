/*
 * Finds the frames on a task's stack, by call-frame information, or where there is none by the
 * frame pointer. Files and stacks are untrusted: a walk ends where it could only guess.
 */
#pragma once

#include "user/symbols/frame_rules.h"

typedef VEC(struct stack_frame) stack_frame_vec;

/*
 * Appends at most `limit` frames, innermost first. The instruction and stack pointers must be
 * known; more registers let it get further. Returns whether it reached the stack's first frame.
 * Not thread-safe.
 */
bool stack_walk(const struct walked_process *process, const struct registers *registers,
		size_t limit, stack_frame_vec *frames);

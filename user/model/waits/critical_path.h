/*
 * The critical path of one call. Time that a task was blocked is attributed to what its waker did
 * meanwhile, and time that it was queued to the tasks that had its CPU, and so on until each
 * nanosecond ends at work, or at a wait that no traced task ended.
 */
#pragma once

#include "user/model/waits/reasons.h"
#include "user/model/waits/slow_calls.h"

struct reason *critical_path_of(const struct stack_history *stacks,
				struct stack_at_time *stack_at_time, const struct slow_call *call,
				struct wait_coverage *coverage);

/* Walks the stack of a task that waits in a hook for that, for the backtrace action. */
#pragma once

#include "user/record/tasks/task.h"

/* `registers` are a struct pt_regs. Returns the number by which its records will name the walk. */
uint64_t waiting_stacks_walk(struct task *task, const void *registers);

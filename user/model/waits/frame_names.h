/* What the names of a wait's system call and of its stack's frames say about it. */
#pragma once

#include "user/model/waits/stack_history.h"

bool names_lock(const char *name);

/* A system call that waits for whatever comes next: input, a client or a signal. */
bool names_poll(const char *name);

/* A wait for the end of a thread or a child. */
bool names_join(const char *name);

/* Whether a stack ends in the taking of a lock, in an event loop's poll, or in a thread's join. */
bool stack_is_in_lock(const struct stack_history *stacks, uint32_t node);
bool stack_is_in_poll(const struct stack_history *stacks, uint32_t node);
bool stack_is_in_join(const struct stack_history *stacks, uint32_t node);

/* Whether it has only frames of a language's runtime, or of the C library. */
bool stack_is_of_runtime(const struct stack_history *stacks, uint32_t node);

/* Whether its innermost frame is main(), or the program's first function in a thread. */
bool stack_is_start_routine(const struct stack_history *stacks, uint32_t node);

/* The innermost frame that is the program's, and that is not the C library's; or STACKS_ROOT. */
uint32_t stack_own_frame(const struct stack_history *stacks, uint32_t node);
uint32_t stack_caller_of_libc(const struct stack_history *stacks, uint32_t node);

/*
 * What records --lifecycle-only without privilege. It probes nothing, and sees every system call,
 * which is how it learns of libraries, and of programs that being ptraced would harm.
 */
#pragma once

#include "user/record/engine.h"

extern const struct engine_type ptrace_engine;

/* Whether a program would gain privileges, which it does not if an ordinary user ptraces it. */
bool ptrace_would_weaken(const char *path);

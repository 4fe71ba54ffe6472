/*
 * The runtime comes in through four variables, which the program never sees. They follow its own,
 * whose strings some programs reuse, and the loader takes the last LD_PRELOAD. ASAN_OPTIONS lets
 * the runtime precede that sanitizer's; it must come first if the program has one too.
 */
#pragma once

#include "mcount-compat/limits.h"

/*
 * Takes out what brought the runtime in, and returns the session's id or -1.
 * *margins gets those that the program before has left.
 */
int environment_clean(char **environment, struct margins *margins);

bool environment_can_follow(char **environment);

/* A copy that brings the runtime into the next program too, or the original. */
char **environment_for_exec(char **environment);

/* For an injected runtime, which has no variables to learn that from. */
void environment_set_session(int segment);

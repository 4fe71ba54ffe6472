/* What the user must know about a finished recording, on stderr and in the recording. */
#pragma once

#include <sys/resource.h>

#include "user/record/tasks.h"

void summary_give(const struct tasks *tasks);

/* On stdout, as uftrace does. */
void summary_print_times(const struct rusage *usage, uint64_t elapsed);

/* Only the warnings about patterns that have matched no function. */
void summary_warn_of_patterns(const struct selection *selection);

/* What the user must know about a finished recording, on stderr and in the recording. */
#pragma once

#include "user/record/tasks.h"

void summary_give(const struct tasks *tasks);

/* Only the warnings about patterns that have matched no function. */
void summary_warn_of_patterns(const struct selection *selection);

/* Decides whether a running program gets probes in all its functions, or an outline. */
#pragma once

#include "user/record/tasks/binaries.h"

/* For a file that has just been opened. It may watch the target for a moment. */
bool outline_is_needed(const struct binaries *binaries, const struct binary *binary);

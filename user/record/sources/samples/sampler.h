/* --sample: copies of the registers and the stack, taken on each task's own processor clock. */
#pragma once

#include "user/record/tasks/sources.h"

extern const struct source_type sample_source;

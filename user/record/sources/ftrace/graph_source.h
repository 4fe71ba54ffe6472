/* For -k and -K: the kernel's own functions, inside the frames that tracepoints give. */
#pragma once

#include "user/record/tasks/sources.h"

extern const struct source_type graph_source;

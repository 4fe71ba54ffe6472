/* No calls: perf records say which tasks there are, and the program is never touched. */
#pragma once

#include "user/record/engines/engine.h"

extern const struct engine_type perf_engine;

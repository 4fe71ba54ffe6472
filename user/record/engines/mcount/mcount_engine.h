/* Patches, whose hooks in a preloaded runtime write to shared memory. */
#pragma once

#include "user/record/engines/engine.h"

extern const struct engine_type mcount_engine;

/* Uprobes, whose BPF programs write to a ring buffer. */
#pragma once

#include "user/record/engines/engine.h"

extern const struct engine_type bpf_engine;

/* USDT probes, as uprobes that only the traced processes have. */
#pragma once

#include "user/record/tasks/sources.h"

extern const struct source_type usdt_source;

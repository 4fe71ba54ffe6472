/* The options about where a recording goes, and how much of it. */
#pragma once

#include "user/cli/options/option_values.h"

option_taker take_ring, take_slow_calls, take_max_size, take_host, take_port, take_listen;

/* Fails if they do not go together. */
int storage_options_check(const struct options *options);

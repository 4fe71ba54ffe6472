/* The options about attaching and the overhead budget. */
#pragma once

#include "user/cli/options/option_values.h"

option_taker take_processes, take_cgroup, take_executable, take_duration, take_interval,
	take_max_overhead;

/* Once all options are known: refuses what cannot go with these, and fills in their defaults. */
int attach_options_settle(struct options *options);

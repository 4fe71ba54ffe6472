/* What the options of the table do with their arguments. Each returns 0 or a negative errno. */
#pragma once

#include "user/cli/options/options.h"

/* Gives the option its effect. `argument` is NULL for a flag. */
int option_apply(struct options *options, const struct option_entry *entry, const char *argument);

item_taker add_observation, add_event;

option_taker take_depth, take_deepest, take_shortest, take_smallest, take_matching, take_tracing,
	take_task_ids, take_range, take_kernel_full, take_kernel_skip_out;
option_taker take_engine, take_runtime_folder, take_probes, take_clock;
option_taker take_kernel_depth, take_kernel_buffer;
option_taker take_sample_rate, take_threshold;
option_taker take_recording, take_script, take_external_events;
option_taker take_average, take_diff_policy, take_sort_column, take_column_offset, take_sample,
	take_color, take_demangling;
option_taker take_format;

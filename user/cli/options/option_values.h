/* What the options of the table do with their arguments. Each returns 0 or a negative errno. */
#pragma once

#include "user/cli/options/options.h"

typedef int option_taker(struct options *options, const char *argument);

/* Takes each item of a list. Separators at its end, or several together, count as one. */
int take_each(struct options *options, const char *list, const char *separators,
	      int (*take)(struct options *, const char *, uint32_t), uint32_t how);

option_taker take_depth, take_deepest, take_shortest, take_smallest, take_matching, take_tracing,
	take_task_ids, take_range, take_kernel_full, take_kernel_skip_out;
option_taker take_engine, take_runtime_folder, take_probes, take_clock;
option_taker take_watch, take_signal, take_kernel_depth, take_kernel_buffer;
option_taker take_events, take_sample_rate, take_threshold;
option_taker take_recording, take_script, take_other_recording, take_symbol_folder,
	take_external_events;
option_taker take_fields, take_sort_keys, take_total_average, take_self_average, take_diff_policy,
	take_sort_column, take_column_offset, take_sample, take_color, take_demangling;
option_taker take_format, take_chrome, take_flame_graph, take_graphviz, take_mermaid, take_output;

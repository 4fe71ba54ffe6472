/*
 * Tries on the calling process what the recorder asks of the kernel. Each returns 0, or a negative
 * errno that fail() has described with the way out. No setting of the machine is changed, but
 * nothing is released either: the process is meant to end afterwards.
 */
#pragma once

typedef int feature_probe(void);

feature_probe try_patching, try_uprobes, try_many_uprobes, try_holding, try_attaching,
	try_other_users;
feature_probe try_switches, try_wakers, try_kernel_frames, try_function_graph, try_tracepoints;
feature_probe try_sampling, try_kernel_sampling;

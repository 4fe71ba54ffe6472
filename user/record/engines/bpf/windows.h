/*
 * Turns the probes of functions off and on again while the program runs. One that is too hot, but
 * must not be given up, is traced in windows of time. The catalog gets each change.
 */
#pragma once

#include "user/record/engines/bpf/probe_shedding.h"

struct probed_function {
	struct binary *binary;
	uint32_t index;
};

typedef VEC(struct probed_function) probed_function_vec;

struct windows {
	struct probe_shedding *shedding;
	probed_function_vec named; /* that are waiting for their next window */
	uint64_t last_close;
	bool has_paused_named;
};

static inline struct planned_function *probed_function_plan(struct probed_function function)
{
	return &function.binary->plan->functions[function.index];
}

/* Whether a probe reports the calls of a function that an option names. */
bool windows_serve_name(const struct probe *probe);

/*
 * These pause the functions that a probe reports, or one. Nothing changes in a process before
 * probe_shedding_apply(). The first returns false if the probe has none that are to come back.
 * A guard has none, but every outline pauses with it.
 */
bool windows_close_for(struct windows *windows, const struct probe *probe, uint64_t now);
void windows_close(struct windows *windows, struct probed_function function, uint64_t now);

/* Whether links may be replaced now, and `pause` has passed since a window was last closed. */
bool windows_may_open(const struct windows *windows, uint64_t pause);

/* Puts in the probes of functions that are off. Returns how long that took. It drains the ring. */
uint64_t windows_open(struct windows *windows, const probed_function_vec *functions);

/* What to note while the program runs, besides its calls: -W and --signal. */
#pragma once

#include "user/base/vec.h"

#define MAX_WATCHED_VARIABLES 8
#define SIGNAL_LIMIT 65

struct watch_spec {
	bool watches_cpu;
	VEC(char *) variables;
	uint32_t signal_actions[SIGNAL_LIMIT]; /* trace_on, trace_off and finish, of enum action */
};

/* `cpu` or `var:NAME`. */
int watch_spec_add_point(struct watch_spec *watches, const char *text);

/* SIGNAL@ACTION, with a name or a number. */
int watch_spec_add_signal(struct watch_spec *watches, const char *text);

/* Bit N - 1 is set if signal N has an action. */
uint64_t watch_spec_signals(const struct watch_spec *watches);
void watch_spec_free(struct watch_spec *watches);

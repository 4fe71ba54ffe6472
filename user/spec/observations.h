/* What to note while the program runs, besides its calls: -W and --signal. */
#pragma once

#include "user/base/vec.h"

#define MAX_WATCHED_VARIABLES 8
#define SIGNAL_LIMIT 65

struct observations {
	bool watches_cpu;
	VEC(char *) variables;
	uint32_t signal_actions[SIGNAL_LIMIT]; /* trace_on, trace_off and finish, of enum action */
};

/* `cpu` or `var:NAME`. */
int observations_add_watch(struct observations *observations, const char *text);

/* SIGNAL@ACTION, with a name or a number. */
int observations_add_signal(struct observations *observations, const char *text);

/* Bit N - 1 is set if signal N has an action. */
uint64_t observations_signals(const struct observations *observations);
void observations_free(struct observations *observations);

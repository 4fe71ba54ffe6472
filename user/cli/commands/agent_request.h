/* -g: lets the same user change a running recording's filters, with `uktrace -p PID`. */
#pragma once

#include "user/cli/options/options.h"

/* Adds the observer that listens. A request changes `filter`, and then sets `filter_change`. */
void agent_install(struct options *options);

/* If the options are meant for an agent, sends them, sets *status and returns true. */
bool agent_deliver(const struct options *options, int *status);

/* Runs a program under one of the engines, or attaches to what is running. */
#pragma once

#include <signal.h>

#include "user/plan/selection/selection.h"
#include "user/record/tasks/observer.h"
#include "user/spec/storage_spec.h"
#include "user/transport/destination.h"

/* In place of an exit status: uktrace is to die of SIGINT, so that a shell's loop ends. */
#define EXIT_BY_SIGINT (256 + SIGINT)

struct record_request {
	char **command; /* the program and its arguments */
	const char *command_line; /* uktrace's own, for `info` */
	struct selection *selection;
	struct destination *destination;
	struct storage_spec *storage;
	bool stores_sources;
	uint64_t duration; /* after which tracing ends; or 0 */
	bool fixes_addresses, prints_times, tells_totals;
	observer_vec observers;
	struct filter_change *filter_change; /* or NULL */
};

/*
 * Returns 0 or a negative errno. *exit_status is the program's as a shell would give it,
 * EXIT_BY_SIGINT, or -1 if the program never ran. What the user must know about the trace is said
 * on stderr.
 */
int record_program(const struct record_request *request, int *exit_status);

/* Prints the probes that the program would get, and runs nothing. Needs no destination. */
int record_print_plan(const struct record_request *request);

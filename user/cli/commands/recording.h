/* What the commands that make a recording share. */
#pragma once

#include "user/cli/options/options.h"
#include "user/transport/destination.h"

/* Fails if the filters ask for what the engines cannot give. */
int recording_check(const struct options *options);

/*
 * Runs the program, and records it to `path`, or to a nameless file for NULL. *destination needs
 * freeing even after a failure. *program_status stays as it is if the program never ran.
 */
int recording_make(struct options *options, const char *path, struct destination **destination,
		   int *program_status);

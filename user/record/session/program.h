/* The program that the user named, and the engine that suits it. */
#pragma once

#include "user/record/tasks/binaries.h"

/*
 * Finds, checks and plans it, having settled the selection's engine. *path is what to exec, and
 * the caller's to free even on failure. If that is the loader, the program is its argument.
 */
int program_open(struct binaries *binaries, char *const *command, char **path,
		 struct binary **binary);

/* Why the mcount runtime cannot be loaded into a program, or NULL if it can. */
const char *program_resists_runtime(const struct module *module);

/* How many probes are bearable on a kernel that takes them one by one, as links.h says. */
#pragma once

#include "user/record/tasks/binaries.h"

/* Fails, with the ways to narrow it, if a binary's plan is too large for this kernel. */
int capacity_check(const struct binary *binary);

/*
 * As program_open(). If the engine was left to uktrace and the bpf engine would be slow to remove
 * the program's probes, `binaries` and their catalog begin anew for the mcount engine.
 */
int capacity_open_program(struct binaries *binaries, char *const *command, char **path,
			  struct binary **binary);

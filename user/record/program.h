/* The program that the user named. */
#pragma once

#include "user/record/binaries.h"

/* Finds, checks and plans it. *path is what to exec, and the caller's to free even on failure. */
int program_open(struct binaries *binaries, const char *name, char **path, struct binary **binary);

/* The dynamic loader: what it preloads, and its command, ld.so [OPTION...] PROGRAM [ARGUMENT...] */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "user/symbols/module.h"

/* Whether a file is glibc's or musl's loader. */
bool loader_command_is(const char *path);

/* Of the words behind the loader's name, the program that it will run; NULL if it will run none. */
const char *loader_command_program(char *const *arguments);

/* If a task's executable is a loader, sets *is_program to whether this is the file that it runs. */
void loader_command_review(pid_t task, int fd, const char *path, bool *is_program);

/* Why LD_PRELOAD cannot bring a library for glibc into a program, or NULL if it can. */
const char *loader_preload_obstacle(const struct module *module);

/* For a program with such an obstacle: why the runtime cannot be injected either, or NULL. */
const char *loader_injection_obstacle(const struct module *module);

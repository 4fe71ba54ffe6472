/* Works out the names of modules from their files, for an interpreter that does not tell them. */
#pragma once

#include "user/record/sources/python/python_functions.h"

/* What an interpreter was asked to run. At most one is not NULL. */
struct python_main {
	char *script, *module;
};

/* Reads a process's command line, and notes where its program lies. NULL if it has ended. */
struct python_main *python_modules_read_main(struct python_functions *functions, pid_t process);

/* To be freed. */
char *python_modules_name(struct python_functions *functions, const struct python_main *main,
			  const char *file);

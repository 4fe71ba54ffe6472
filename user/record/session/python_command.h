/* Tells whether a command runs a Python program, and how to run a script that cannot by itself. */
#pragma once

#include "user/plan/selection/selection.h"
#include "user/symbols/module.h"

/* Settles `selection->python`. Gives the command to run, which ends with NULL. */
char **python_command_make(struct selection *selection, char **command);
void python_command_free(char **command);

/* Whether a program is an interpreter, and no option asks for its native functions. */
bool python_command_means_python(struct selection *selection, struct module *module);

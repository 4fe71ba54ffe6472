/* Finds the program or the target that the user named, chooses its engine, and plans it. */
#pragma once

#include "user/record/engines/engine.h"

/* The recorder must stay where it is, and needs program_close() even after a failure. */
int program_open(struct recorder *recorder, struct selection *selection, char **command);
void program_close(struct recorder *recorder);

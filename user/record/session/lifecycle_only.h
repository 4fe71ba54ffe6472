/* `record --lifecycle-only`: either engine with no function selected, or else perf records. */
#pragma once

#include "user/record/engines/engine.h"

/* Takes all functions and events out of the selection. */
void lifecycle_only_select(struct recorder *recorder);

/* In place of program_open(). It also takes a script, and chooses the engine. */
int lifecycle_only_open(struct recorder *recorder, char **command);

/* Whether an option of record makes sense with it. */
bool lifecycle_only_allows(const char *option);

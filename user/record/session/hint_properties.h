/* Stores what the hints of view/hints.h need, and only the recording host can know. */
#pragma once

#include "user/record/engines/engine.h"

/* At the start: the words that would make `record` trace the same again. */
void hint_properties_add_target(struct recorder *recorder, char **command, uint64_t duration);

/*
 * Once the tracing is over, since it reads files: the packages of those that lack names, the
 * libraries that calls went to, and the programs' USDT probes.
 */
void hint_properties_add_files(struct recorder *recorder);

/* The mcount engine for processes that are running: the runtime and the patches come and go. */
#pragma once

#include "user/record/engines/engine.h"

extern const struct engine_type live_hooks_engine;

/* Takes out the patches that a killed uktrace has left in a process. Says so if that fails. */
void live_hooks_clean_up(pid_t process);

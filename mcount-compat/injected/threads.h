/* Stands in for thread storage, which a process that is already running cannot be given. */
#pragma once

#include "mcount-compat/runtime.h"

/* Has each thread start afresh at its next hook. */
void threads_begin_session(void);

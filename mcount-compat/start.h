/*
 * Joins the session before any other constructor runs. The runtime is linked with -z initfirst, but
 * the loader grants that to one library only: libpthread takes it before glibc 2.34. In that case
 * the code is patched already while the loader relocates the runtime.
 */
#pragma once

#include "mcount-compat/runtime.h"

/* Does nothing unless the runtime has joined and is not yet recording. */
void start_recording(void);
/* That of the runtime's constructor. Later ones find `session` set, if there is one. */
#define START_PRIORITY 101

/* Closes links in the background. Each close waits for a grace period, which many can share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

void closer_close(int fd, size_t probes);

/* Holds the closing back while many links are made, for both need the same locks. */
void closer_defer(void);
void closer_resume(void);

/* Whether everything handed over so far is closed; and a wait until it is. */
bool closer_is_idle(void);
void closer_wait(void);

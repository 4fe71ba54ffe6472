/* Closes links in the background. Each close waits for a grace period, which many can share. */
#pragma once

#include <stddef.h>

void closer_close(int fd, size_t probes);

/* Returns when everything handed over so far is closed. */
void closer_wait(void);

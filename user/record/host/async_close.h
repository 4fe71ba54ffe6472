/* Closes links in the background. Each close waits for a grace period, which many can share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

void async_close(int fd, size_t probes);

/* Postpones closing while many links are made, since both need the same kernel locks. */
void async_close_defer(void);
void async_close_resume(void);

/* Whether everything handed over so far is closed; and a wait until it is. */
bool async_close_is_idle(void);
void async_close_wait(void);

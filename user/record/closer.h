/* Closes links in the background. Each close waits for a grace period, which many can share. */
#pragma once

void closer_close(int fd);

/* Returns when everything handed over so far is closed. */
void closer_wait(void);

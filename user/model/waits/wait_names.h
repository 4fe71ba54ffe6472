/* What the name of a system call or a function says about a wait in it. */
#pragma once

#include <stdbool.h>

bool names_lock(const char *name);

/* A system call that waits for whatever comes next: input, a client or a signal. */
bool names_poll(const char *name);

/* The C library's function for an event loop's poll. */
bool names_event_poll(const char *name);

/* A wait for the end of a thread or a child, and for that of a thread alone. */
bool names_join(const char *name);
bool names_thread_join(const char *name);

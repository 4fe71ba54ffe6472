/* Writes to a pipe or a socket in a thread of its own, so that the recorder never waits for it. */
#pragma once

#include "user/store/chunk_sink.h"

/* How long the other end may take nothing, once it matters. */
#define PATIENCE_SECONDS 10

/* That, or $UKTRACE_SEND_TIMEOUT. */
unsigned sender_timeout_seconds(void);

struct sender;

/* The descriptor and the name, which is for messages, stay the caller's. */
struct sender *sender_create(int fd, const char *name);

/* Leaves events out while its queue is full, and fails if that lasts. */
struct chunk_sink sender_sink(struct sender *sender);

/* Nothing is written before this. */
int sender_start(struct sender *sender);

/* Waits until all is written; `patiently`, even while nothing is being taken. */
int sender_drain(struct sender *sender, bool patiently);
void sender_free(struct sender *sender);

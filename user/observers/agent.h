/* The socket of -g, through which `uktrace -p PID` sends requests to a running recording. */
#pragma once

#include "user/base/bytes.h"
#include "user/record/tasks/observer.h"

#define LONGEST_AGENT_REQUEST 16384

/* Carries out a request, which has a NUL behind it. A failure's description goes to the sender. */
typedef int agent_handler(void *context, char *request, size_t size);

/* Adds the observer that listens for `process`, or if that is 0, for the one that is launched. */
void agent_listen(observer_vec *observers, uint32_t process, agent_handler *handle, void *context);

/* Returns a socket, or -1 if this user is not recording that process with -g. */
int agent_connect(uint32_t process);

/* Sends a request and waits for the answer. Returns 0 or a negative errno. */
int agent_ask(int socket, uint32_t process, const byte_vec *request);

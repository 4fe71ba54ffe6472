/* One sender's connection to `recv`. */
#pragma once

#include "user/transport/receiver.h"

/* Runs in any thread, and closes the socket. `peer` is for messages. */
void reception_run(const struct receiver_request *request, int socket, const char *peer);

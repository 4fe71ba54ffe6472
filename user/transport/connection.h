/* One sender's connection to `recv`. */
#pragma once

#include <stdint.h>

struct receiver_request {
	const char *address; /* NULL for loopback; `*` for all */
	const char *port; /* 0 for any that is free */
	const char *command; /* or NULL: for the shell, after each complete recording */
	uint64_t max_size; /* of each; or 0 */
};

/* Runs in any thread, and closes the socket. `peer` is for messages. */
void connection_run(const struct receiver_request *request, int socket, const char *peer);

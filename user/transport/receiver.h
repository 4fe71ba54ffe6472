/* `uktrace recv`: keeps the recordings that `record --host` sends, in the current folder. */
#pragma once

#include <stdint.h>

struct receiver_request {
	const char *address; /* NULL for loopback; `*` for all */
	const char *port; /* 0 for any that is free */
	const char *command; /* or NULL: for the shell, after each complete recording */
	uint64_t max_size; /* of each; or 0 */
};

/* Returns only if it fails. What happens to each sender is said on stderr. */
int receiver_run(const struct receiver_request *request);

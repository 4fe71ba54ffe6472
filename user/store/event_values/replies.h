/*
 * The values of an instant event of TOPIC_LATE_REPLY: a task has begun to read what a server sent
 * long after the request, and did not sleep for that itself.
 */
#pragma once

#include "user/store/values.h"

struct late_reply {
	const char *peer; /* with no NUL behind it */
	size_t peer_length;
	uint64_t delay; /* from the last data sent to the reply's arrival */
};

const uint8_t *late_reply_put(struct value_builder *builder, const char *peer, uint64_t delay);

/* The text lies in the values. */
struct late_reply late_reply_get(const uint8_t *values);

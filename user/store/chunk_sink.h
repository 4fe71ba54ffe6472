/* Where a writer's chunks go: a file, a queue for the network, or the flight buffer. */
#pragma once

#include "user/store/format.h"

struct chunk_sink {
	/*
	 * Takes a whole chunk, or the file's header with a NULL `header`. Returns 0, or -ENOBUFS if
	 * it has no room just now, or else describes a lasting failure.
	 */
	int (*put)(void *context, const struct chunk_header *header, const byte_vec *bytes);
	void *context;
	uint64_t capacity; /* of a flight buffer, which takes small chunks and no catalog */
};

/* Whether a sink may refuse a chunk. A task's last one is then put again, without its events. */
static inline bool chunk_sink_may_refuse(const struct chunk_header *header)
{
	return header && header->type == CHUNK_EVENTS && !header->is_bare;
}

/*
 * The flight recorder's memory: the events chunks that end latest, up to a number of bytes. Tasks
 * are read in turns, so those need not be the ones that arrived last.
 */
#pragma once

#include "user/store/catalog.h"
#include "user/store/sink.h"

struct ring_chunk {
	uint64_t rank, serial; /* the lowest leave first; a task's chunks leave in their order */
	_Atomic bool is_pinned; /* another thread has yet to read it, and then clears this */
	struct chunk_header header;
	uint8_t payload[];
};

typedef VEC(struct ring_chunk *) ring_chunk_vec;

struct ring {
	uint64_t size, used;
	uint64_t written; /* all bytes that were ever put */
	uint64_t horizon; /* no event from this time on has been discarded; 0 if none at all has */
	ring_chunk_vec chunks; /* a heap */
	address_vec ranks; /* by task: the least that its next chunk gets */
	uint64_t highest_rank;
	struct catalog *catalog; /* forgets a task once its last chunk has gone */
	size_t process_items; /* how many mappings and images that had when last weeded */
	uint64_t patience; /* how much longer a pin may be waited for, before events are left out */
};

int ring_open(struct ring *ring, uint64_t size, struct catalog *catalog);
void ring_close(struct ring *ring);
struct outlet ring_outlet(struct ring *ring);

/* Has the task's next chunks outlast all that the ring holds now, however old their events are. */
void ring_favour(struct ring *ring, uint32_t task);

/* The chunks in the order in which they will leave. The caller frees the vector. */
ring_chunk_vec ring_list(const struct ring *ring);

/* Pins some of the chunks, and renews the patience. */
void ring_pin(struct ring *ring, const ring_chunk_vec *chunks);

/* Waits a moment for the other thread. Returns false instead if the patience has run out. */
bool ring_wait(struct ring *ring);

/* Takes the processes that have no task left out of the catalog. */
void ring_weed_catalog(struct ring *ring);

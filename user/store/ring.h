/* The flight recorder's memory: the newest events chunks, in a circle of fixed size. */
#pragma once

#include "user/store/catalog.h"
#include "user/store/outlet.h"

#define NOT_PINNED UINT64_MAX

/* A position counts all bytes that were ever put. */
struct ring {
	uint8_t *bytes;
	uint64_t size;
	uint64_t tail, head;
	struct catalog *catalog; /* forgets a task once its last chunk has gone */
	size_t process_items; /* how many mappings and images that had when last weeded */

	/* Another thread has yet to read what lies from here on. It moves this forward. */
	_Atomic uint64_t pin;
	uint64_t patience; /* how much longer it may be waited for, before events are left out */
};

int ring_open(struct ring *ring, uint64_t size, struct catalog *catalog);
void ring_close(struct ring *ring);
struct outlet ring_outlet(struct ring *ring);

void ring_read(const struct ring *ring, uint64_t position, void *data, size_t size);

/* Returns the position of the next chunk. */
uint64_t ring_read_header(const struct ring *ring, uint64_t position, struct chunk_header *header);

/* Pins all that the ring holds, and renews the patience. */
void ring_pin(struct ring *ring);

/* Waits a moment for the other thread. Returns false instead if the patience has run out. */
bool ring_wait(struct ring *ring);

/* Takes the processes that have no task left out of the catalog. */
void ring_weed_catalog(struct ring *ring);

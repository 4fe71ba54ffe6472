/*
 * The flight buffer: keeps the event chunks that end latest, up to a number of bytes. Tasks are
 * read in turns, so those need not be the ones that arrived last.
 */
#pragma once

#include "user/store/catalog.h"
#include "user/store/chunk_sink.h"

struct flight_chunk {
	uint64_t rank, serial; /* the lowest leave first; a task's chunks leave in their order */
	_Atomic bool is_pinned; /* another thread has yet to read it, and then clears this */
	struct chunk_header header;
	uint8_t payload[];
};

typedef VEC(struct flight_chunk *) flight_chunk_vec;

struct flight_buffer {
	uint64_t size, used;
	uint64_t written; /* all bytes that were ever put */
	uint64_t horizon; /* no event from this time on has been discarded; 0 if none at all has */
	flight_chunk_vec chunks; /* a heap */
	address_vec ranks; /* by task: the least that its next chunk gets */
	uint64_t highest_rank;
	struct catalog *catalog; /* forgets a task once its last chunk has gone */
	size_t process_items; /* its number of mappings and images after the last pruning */
	size_t properties; /* likewise */
	uint64_t patience; /* how much longer a pin may be waited for, before events are left out */
};

int flight_buffer_open(struct flight_buffer *buffer, uint64_t size, struct catalog *catalog);
void flight_buffer_close(struct flight_buffer *buffer);
struct chunk_sink flight_buffer_sink(struct flight_buffer *buffer);

/* Makes the task's next chunks the last to be discarded, however old their events are. */
void flight_buffer_favour_task(struct flight_buffer *buffer, uint32_t task);

/* The chunks in the order in which they will leave. The caller frees the vector. */
flight_chunk_vec flight_buffer_list(const struct flight_buffer *buffer);

/* Keeps chunks from being discarded while a snapshot is written, and resets `patience`. */
void flight_buffer_pin(struct flight_buffer *buffer, const flight_chunk_vec *chunks);

/* Sleeps briefly for the snapshot's thread. Returns false instead if `patience` is used up. */
bool flight_buffer_wait(struct flight_buffer *buffer);

/* Removes the mappings and images of processes with no task left from the catalog. */
void flight_buffer_prune_catalog(struct flight_buffer *buffer);

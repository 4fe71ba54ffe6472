/*
 * Carries a growing recording to a script in another process, through a nameless file. The writer
 * never waits for the reader, so a slow script costs disk space, but no events.
 */
#pragma once

#include <sys/types.h>

#include "user/store/catalog_chunk.h"
#include "user/view/script/feed.h"

/* Set the first two members, and zero the rest. */
struct spool_writer {
	int fd;
	const struct catalog *catalog;
	struct catalog_progress progress;
	byte_vec events, batch;
	uint64_t time, overhead; /* of the last event */
	int error; /* a negative errno; nothing is written after it */
};

void spool_put(struct spool_writer *writer, uint32_t task, const struct event *event);

/* Writes what was put. The reader will sort, and pass on, what happened before `settled`. */
void spool_flush(struct spool_writer *writer, uint64_t settled);
void spool_writer_free(struct spool_writer *writer);

struct spooled_event {
	struct event event;
	uint64_t order;
	uint32_t task;
};

/* Set the first member, and zero the rest. */
struct spool_reader {
	int fd;
	off_t offset;
	struct catalog catalog;
	VEC(struct spooled_event) pending;
	uint64_t time, overhead, count;
};

/* Takes in the next batch, and feeds what has settled. Returns false if there is no batch yet. */
bool spool_read(struct spool_reader *reader, struct feed *feed);

/* Feeds the events that are left, settled or not. */
void spool_drain(struct spool_reader *reader, struct feed *feed);
void spool_reader_free(struct spool_reader *reader);

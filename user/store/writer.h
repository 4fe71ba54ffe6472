/* Appends a recording to a file. docs/file-format.md describes the result. */
#pragma once

#include <pthread.h>

#include "user/store/catalog.h"
#include "user/store/chunk_sink.h"
#include "user/store/event.h"

struct writer;
struct task_writer;

/* What has gone into a recording. */
struct writer_tally {
	uint64_t calls, bytes;
};

/*
 * The catalog and the descriptor stay the caller's. What is added to the catalog is written before
 * any events that follow it. After a failed write, the writer drops everything further.
 */
struct writer *writer_create(int fd, const struct catalog *catalog);

/*
 * Writes to `sink`, or to `fd` if that is zeroed. Unless `limit` is 0, the recording stays within
 * so many bytes, and ends at the first chunk that does not fit.
 */
struct writer *writer_create_for(struct chunk_sink sink, int fd, const struct catalog *catalog,
				 uint64_t limit);

/*
 * Until it is called with NULL, several threads write, each for tasks of its own and holding
 * `lock`. A task's put_run() lets go of that while it encodes and compresses.
 */
void writer_share(struct writer *writer, pthread_mutex_t *lock);

/* Has writer_finish() fill in a zeroed tally. Does nothing for a flight buffer. */
void writer_keep_tally(struct writer *writer, struct writer_tally *tally);

/* Returns 0, or describes the first write that ever failed. */
int writer_status(const struct writer *writer);

/* Whether the limit has been reached. */
bool writer_is_full(const struct writer *writer);

/* In how many places the sink has left events out. */
uint64_t writer_gaps(const struct writer *writer);

/*
 * Just after a flush: appends a chunk with the open frames of a task, unless that has ended. Its
 * time is the header's first, or else just after the task's last event.
 */
void writer_restate(struct writer *writer, uint32_t task, struct chunk_header header,
		    byte_vec *bytes);

/* Writes all that is pending, and returns writer_status(). */
int writer_flush(struct writer *writer);

/* Flushes, marks the recording as complete, and frees the writer. Its tasks must have ended. */
int writer_finish(struct writer *writer);

/* Begins the events of a task, given its number in the catalog. */
struct task_writer *writer_begin_task(struct writer *writer, uint32_t task);
struct event_sink task_writer_sink(struct task_writer *task);
void task_writer_end(struct task_writer *task);

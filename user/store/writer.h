/* Appends a recording to a file. docs/file-format.md describes the result. */
#pragma once

#include <sys/types.h>

#include "user/store/catalog.h"
#include "user/store/event.h"

struct writer;
struct task_writer;

/*
 * The catalog and the descriptor stay the caller's. What is added to the catalog is written before
 * any events that follow it. After a failed write, the writer drops everything further.
 */
struct writer *writer_create(int fd, const struct catalog *catalog);

/* Writes over a recording's end chunk, at `end`, what is added to its catalog from now on. */
struct writer *writer_reopen(int fd, const struct catalog *catalog, off_t end);

/* Writes all that is pending. Returns 0, or describes the first write that ever failed. */
int writer_flush(struct writer *writer);

/* Flushes, marks the recording as complete, and frees the writer. Its tasks must have ended. */
int writer_finish(struct writer *writer);

/* Begins the events of a task, given its number in the catalog. */
struct task_writer *writer_begin_task(struct writer *writer, uint32_t task);
struct event_sink task_writer_sink(struct task_writer *task);
void task_writer_end(struct task_writer *task);

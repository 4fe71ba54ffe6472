/*
 * Reads a recording, which may be cut short, damaged or hostile. Whatever the file holds, the text
 * that comes out is printable, every number refers to an item of the catalog, and each task's
 * events keep the promises of event.h.
 */
#pragma once

#include <sys/types.h>

#include "user/store/catalog.h"
#include "user/store/event.h"

struct reader;

/* Reads the catalog and finds the events. `fd` stays the caller's; messages call it `name`. */
int reader_open(int fd, const char *name, struct reader **reader);
void reader_free(struct reader *reader);

/* Fails if reading the events took more memory than the limit, so that all tasks ended early. */
int reader_check_limits(const struct reader *reader, const char *name);

/* The caller may add to it. */
struct catalog *reader_catalog(struct reader *reader);

/* The version of the format that the file is in. */
uint32_t reader_version(const struct reader *reader);

/* Whether the recorder got to the end. */
bool reader_is_complete(const struct reader *reader);

/* How much of the file the events of a task take. */
uint64_t reader_task_bytes(const struct reader *reader, uint32_t task);

/* Whether damage has been met so far. That among events is found only by reading them. */
bool reader_is_damaged(const struct reader *reader);

/* Checks the checksums of all events, without decoding them. */
void reader_verify(struct reader *reader);

/* Calls `tell` with one sentence for each problem: an early end, or damage found so far. */
void reader_tell(const struct reader *reader, void (*tell)(void *context, const char *sentence),
		 void *context);

/* The time of the recording's first event, or 0 if it has none. */
uint64_t reader_start(const struct reader *reader);

/* A time that no event of the task precedes. */
uint64_t reader_task_start(const struct reader *reader, uint32_t task);

/* Appends the end time of each of the task's chunks, in order. Seeking to those is cheap. */
void reader_add_chunk_ends(const struct reader *reader, uint32_t task, address_vec *times);

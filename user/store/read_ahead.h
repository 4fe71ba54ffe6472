/* Has other threads check, decompress and decode a task's next chunks while one is being used. */
#pragma once

#include "user/store/chunk_index.h"
#include "user/store/plain_runs.h"

/* One task's chunks that are on their way, in order. A zeroed one is empty. */
typedef VEC(struct chunk_job *) read_ahead;

/* Asks for the chunks from number `next` on, as far as that pays. */
void read_ahead_request(read_ahead *ahead, struct reader *reader, const struct task_chunks *chunks,
			size_t next);

/* Gives the payload of the chunk at an offset, and its runs, if that was asked for and is intact.
 */
bool read_ahead_take(read_ahead *ahead, struct reader *reader, off_t offset, byte_vec *payload,
		     struct decoded_runs *runs);

void read_ahead_cancel(read_ahead *ahead, struct reader *reader);

/* Where a new recording goes. Nothing there changes, and nothing is sent, until the commit. */
#pragma once

#include "user/store/chunk_sink.h"

/* For -d: the standard output or input. */
#define STANDARD_STREAM "-"

struct destination;

/*
 * Makes sure that `path` can be replaced: it is absent, empty or a recording. /dev/null discards
 * the recording. With a NULL path the file is a nameless temporary one. STANDARD_STREAM takes the
 * standard output, and puts the standard error in its place.
 */
int destination_prepare(const char *path, struct destination **destination);

/* Connects to `uktrace recv`, which is to keep the recording under the last part of `path`. */
int destination_connect(const char *host, const char *port, const char *path,
			struct destination **destination);

/* Another beside it, for a snapshot. Its commit replaces nothing. Any thread may call this. */
int destination_prepare_further(const struct destination *first, struct destination **further);

/* Closed at exec. A file is open for reading too. */
int destination_fd(const struct destination *destination);

/* What messages call it. */
const char *destination_name(const struct destination *destination);

/* For a writer that must not wait. Zeroed for a file, which is written to directly. */
struct chunk_sink destination_sink(struct destination *destination);

/* Renames an earlier recording to PATH.old, and gives the new one its name. */
int destination_commit(struct destination *destination);

/* Waits until all has arrived. `status` is how the writing went; returns the one to go on with. */
int destination_conclude(struct destination *destination, int status);

/* Without a commit, nothing is left behind. */
void destination_free(struct destination *destination);

/* The file that a new recording goes to. An earlier one stays in place until the commit. */
#pragma once

struct destination;

/*
 * Makes sure that `path` can be replaced: it is absent, empty or a recording. /dev/null discards
 * the recording. With a NULL path the file is a nameless temporary one.
 */
int destination_prepare(const char *path, struct destination **destination);

/* Open for reading and writing, and closed at exec. */
int destination_fd(const struct destination *destination);

/* Renames an earlier recording to PATH.old, and gives the new one its name. */
int destination_commit(struct destination *destination);

/* Without a commit, nothing is left behind. */
void destination_free(struct destination *destination);

/*
 * A recording's file, which gets its name only when it is worth having. Its folder is opened once,
 * and no symbolic link in that is ever followed.
 */
#pragma once

struct new_file;

/* Makes sure that `path` can be replaced: it is absent, empty or a recording. */
int new_file_create(const char *path, struct new_file **file);

/* A file in TMPDIR that never has a name. */
int new_file_create_temporary(struct new_file **file);

/* Another file for the same path, in the very same folder. */
int new_file_create_beside(const struct new_file *other, struct new_file **file);

/* Open for reading and writing, and closed at exec. */
int new_file_fd(const struct new_file *file);
const char *new_file_path(const struct new_file *file);

/* Renames an earlier recording to PATH.old, and gives the new one its name. */
int new_file_replace(struct new_file *file);

/* Calls it PATH.N, with a number above that of any such file. */
int new_file_add_numbered(struct new_file *file);

/*
 * As new_file_replace(), but loses nothing: an earlier PATH.old gets a number. So does the new file
 * while the earlier one is still open as a new_file.
 */
int new_file_join(struct new_file *file);

/* One that has got no name leaves nothing behind. */
void new_file_free(struct new_file *file);

/* Reads a uftrace recording, in version 4 of that format. The folder is untrusted. */
#pragma once

/*
 * Converts it, and returns a descriptor of a nameless file in our own format, or a negative errno.
 * `symbol_folder` may be NULL; else its .sym and .dbg files take precedence.
 */
int import_uftrace(const char *folder, const char *symbol_folder);

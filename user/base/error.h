/*
 * Errors and notices. A function that fails describes the failure with fail() and returns a
 * negative errno; its callers pass the number up, and user/cli prints the description.
 */
#pragma once

/* Stores a description (the thing, the cause, the way out) and returns -code. */
int fail(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* As fail(), with the current errno as the code and its text appended. */
int fail_errno(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The calling thread's most recent description. */
const char *failure(void);

/* Prints one line on stderr, behind the program's name. */
void notice(const char *format, ...) __attribute__((format(printf, 1, 2)));

/*
 * A line on a terminal's stderr that says how far the work has got, once it has taken a second.
 * There is one piece of work at a time, and only the thread that began it is heard.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* As in "reading uktrace.data". Work beyond `total` counts as a further pass. */
void progress_begin(const char *action, const char *object, uint64_t total);

/* Cheap enough for every few thousand events. It does nothing unless work has begun. */
void progress_advance(uint64_t amount);

/* While muted, nothing counts: for looking things up on the side. */
void progress_mute(bool is_muted);

/* For those who show progress themselves. While muted, `amount` is 0. */
struct progress_watcher {
	void (*advance)(void *context, uint64_t amount);
	void *context;
};

/* Takes the place of the line, until a zeroed watcher is given. */
void progress_watch(struct progress_watcher watcher);

/* Wipes the line, so that other text can be printed. The next advance brings it back. */
void progress_clear(void);
void progress_end(void);

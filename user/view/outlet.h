/* Writes text from a thread of its own, so that a reader who pauses does not hold up the recorder.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct outlet;

/* At most `limit` bytes wait to be written. The thread starts with the first of them. */
struct outlet *outlet_open(int fd, size_t limit);

/* Takes all of the text, or none if there is no room. Text is always taken when none is waiting. */
bool outlet_put(struct outlet *outlet, const char *text, size_t size);

/* Whether a write has failed, as it does when the reader has left. */
bool outlet_is_broken(struct outlet *outlet);

/* Waits until all is written, and frees. A reader that left early is no failure. */
int outlet_close(struct outlet *outlet);

/* Writes text from its own thread, so that a reader who pauses does not stall the recorder. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct text_queue;

/* At most `limit` bytes wait to be written. The thread starts with the first of them. */
struct text_queue *text_queue_open(int fd, size_t limit);

/* Takes all of the text, or none if there is no room. Text is always taken when none is waiting. */
bool text_queue_put(struct text_queue *queue, const char *text, size_t size);

/* Whether a write has failed, as it does when the reader has left. */
bool text_queue_is_broken(struct text_queue *queue);

/* Waits until all is written, and frees. A reader that left early is no failure. */
int text_queue_close(struct text_queue *queue);

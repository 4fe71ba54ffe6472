/* The events of all of a trace's tasks in the order of their times; at equal times, of the tasks.
 */
#pragma once

#include "user/model/trace.h"

struct merge;

/* A task takes up memory only from its first event to its last. */
struct merge *merge_create(struct trace *trace);
void merge_free(struct merge *merge);

/* The next event, valid until the next call, and its task's number; NULL after the last. */
const struct event *merge_next(struct merge *merge, uint32_t *task);

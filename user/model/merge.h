/* The events of all of a trace's tasks in the order of their times; at equal times, of the tasks.
 */
#pragma once

#include "user/model/trace.h"

struct merge;

/* A task takes up memory only from its first event to its last. */
struct merge *merge_create(struct trace *trace);

/* Only these tasks, each as task_stream_seek() leaves it. */
struct merge *merge_create_near(struct trace *trace, const index_vec *tasks, uint64_t time);
void merge_free(struct merge *merge);

/* Gives the next events of one task, valid until the next call, and returns how many; 0 at last. */
size_t merge_next(struct merge *merge, const struct event **events, uint32_t *task);

/* After the last event: what task_stream_end() returned. */
const struct event *merge_end_of(const struct merge *merge, uint32_t task);

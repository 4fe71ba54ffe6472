/* Merges the events of a trace's tasks by time, and at equal times by task number. */
#pragma once

#include "user/model/trace.h"

struct merge;

/* A task takes up memory only from its first event to its last. */
struct merge *merge_create(struct trace *trace);

/* Only these tasks, each as task_stream_seek() leaves it. */
struct merge *merge_create_near(struct trace *trace, const index_vec *tasks, uint64_t time);
void merge_free(struct merge *merge);

/* Gives a run of one task's events, valid until the next call. Returns its length; 0 at the end. */
size_t merge_next(struct merge *merge, const struct event **events, uint32_t *task);

/* After the last event: what task_stream_end() returned. */
const struct event *merge_end_of(const struct merge *merge, uint32_t task);

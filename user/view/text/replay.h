/* `replay` for callers that push events themselves: streaming and the browser. */
#pragma once

#include "user/view/text/replay_lines.h"

struct replay;

/* Writes the header.  The catalog may go on growing. */
struct replay *replay_begin(struct trace *trace, const struct view_request *request,
			    struct output *output, struct findings *findings);

/* A line for which the watcher returns false is not a base for the `delta` column. */
void replay_watch(struct replay *replay, struct line_watcher watcher);

/* Events as a task stream gives them, those of all tasks in the order of time. */
void replay_put(struct replay *replay, uint32_t task, const struct event *events, size_t count);

/* Writes the entry that waits to be merged with its exit, if it is from before `time`. */
void replay_hurry(struct replay *replay, uint64_t time);

/* Lists the frames that are still open, and frees. */
void replay_end(struct replay *replay);

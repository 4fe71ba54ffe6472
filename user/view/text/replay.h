/* The call graph, for those who have its events one by one. replay_view is the usual way in. */
#pragma once

#include "user/view/text/replay_lines.h"

struct replay;

/* Writes the header.  The catalog may go on growing. */
struct replay *replay_begin(struct trace *trace, const struct view_request *request,
			    struct output *output, struct findings *findings);

/* No delta is measured from a line that does not count. */
void replay_watch(struct replay *replay, struct line_watcher watcher);

/* Events as a task stream gives them, those of all tasks in the order of time. */
void replay_put(struct replay *replay, uint32_t task, const struct event *events, size_t count);

/* A call's line waits for its exit, to be merged with it. This gives up on one from before `time`.
 */
void replay_hurry(struct replay *replay, uint64_t time);

/* Lists the frames that are still open, and frees. */
void replay_end(struct replay *replay);

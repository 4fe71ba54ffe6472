/* The replay pane's rows are a window of the replay's lines, which moves with the cursor. */
#pragma once

#include "user/view/tui/pane.h"
#include "user/view/tui/seek/replay_window.h"

struct replay_pane {
	struct pane pane;
	struct view_request request;
	struct chunk_map map;
	uint32_t only_task; /* or NO_TASK */
	struct folds folds;
	struct replay_window window;
	struct stack_at_time *stack_at_time;
};

static inline const struct scanned_line *replay_pane_line(const struct replay_pane *replay)
{
	return &replay->window.lines.items[replay->pane.cursor];
}

/*
 * Loads the rows around a line, of one task or of all, with the cursor where it was on the screen.
 * Returns false, and changes nothing, if that is cancelled.
 */
bool replay_pane_move(struct replay_pane *replay, struct line_key at, uint32_t only_task);

/* The same for a jump to a time in a task: unfolds the calls open then, and centres the cursor. */
bool replay_pane_jump(struct replay_pane *replay, struct line_key at, uint32_t task);

/* Loads the rows around a call, unless that is cancelled. Its task may be NO_TASK. */
bool replay_pane_go_to_call(struct pane *pane, struct call_id call);

/* The window must move on before the cursor comes nearer than this to an edge. */
size_t replay_pane_margin(void);

/* A scan of these tasks' lines, with the pane's columns and folds. */
struct line_scan replay_pane_scan(struct replay_pane *replay, const struct chunk_map *map);

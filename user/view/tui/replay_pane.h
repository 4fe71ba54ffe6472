/* The replay's rows are a window that moves with the cursor. replay_keys.c has its own keys. */
#pragma once

#include "user/view/tui/panes.h"
#include "user/view/tui/seek/replay_window.h"

struct replay_pane {
	struct pane pane;
	struct view_request request;
	struct chunk_map map;
	uint32_t only_task; /* or NO_TASK */
	struct folds folds;
	struct replay_window window;
	struct stack_at_time *stack_at_time;
	uint64_t origin; /* of elapsed times */
};

static inline const struct scanned_line *replay_pane_line(const struct replay_pane *replay)
{
	return &replay->window.lines.items[replay->pane.cursor];
}

/*
 * Loads the rows around a spot, of one task or of all, with the cursor where it was on the screen.
 * Returns false, and changes nothing, if that is cancelled.
 */
bool replay_pane_move(struct replay_pane *replay, struct line_key at, uint32_t only_task);

/* The same for a jump to a time in a task, which unfolds what is open then and centres the cursor.
 */
bool replay_pane_jump(struct replay_pane *replay, struct line_key at, uint32_t task);

bool replay_pane_take_key(struct pane *pane, int key);

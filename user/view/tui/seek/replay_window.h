/* The few thousand lines of a replay that lie around one of them. */
#pragma once

#include "user/view/tui/seek/line_scan.h"

struct replay_window {
	VEC(struct scanned_line) lines;
	size_t middle; /* the first line at or after the wanted one, or else the last */
	bool has_first, has_last; /* of the whole replay */
};

/* Loads at least `reach` lines on either side of `at`, if there are so many. */
struct replay_window replay_window_load(struct line_scan *scan, struct line_key at, size_t reach);
void replay_window_free(struct replay_window *window);

/* Finds the nearest line that holds `text`, from `at` on or before it. found->text is NULL. */
bool replay_search(struct line_scan *scan, const char *text, struct line_key at, bool is_forward,
		   struct scanned_line *found);

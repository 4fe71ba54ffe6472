/*
 * Work that reads much of the trace. Meanwhile the status line shows how far it has got, and the
 * user can cancel it. No figure is shown until it is complete.
 */
#pragma once

#include "user/view/tui/browser.h"

enum extent {
	EXTENT_PART,
	EXTENT_WHOLE, /* every task once */
};

/* A progress_watcher's callback, for a browser. It polls the keys, and draws the progress. */
void busy_advance(void *browser, uint64_t amount);

/* `action` is like "searching". A cancelled read soon returns, with useless results. */
void busy_begin(struct browser *browser, const char *action, enum extent extent);

/* Returns false if the read was cancelled, and says so on the status line. */
bool busy_end(struct browser *browser);

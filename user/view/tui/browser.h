/* What the panes share: the trace, the status line, and the ways from one pane to another. */
#pragma once

#include "user/view/tui/busy.h"
#include "user/view/tui/pane.h"

struct browser {
	struct trace *trace;
	const struct view_request *request;
	struct findings *findings; /* of the last reading of the whole trace */
	struct output *text; /* to memory, for whatever is about to be drawn */
	struct pane *pane; /* on the screen; NULL until the first is ready */
	struct pane *graph, *focus, *report, *replay, *info, *sessions;
	VEC(struct visit) history; /* of the jumps */
	struct busy busy;
	char *search, *message; /* or NULL */
	size_t warnings;
	bool quits;
};

/* Takes the place of the status until the next key. */
void browser_say(struct browser *browser, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* What has been written to `text`. It lasts until the next write. */
char *browser_take_text(struct browser *browser);

/* The name that a function is shown under. */
const char *browser_name(struct browser *browser, uint32_t function);

/* Loads a pane and puts it on the screen. Returns false if the user has cancelled that. */
bool browser_show(struct browser *browser, struct pane *pane);

/* Where the cursor is, and a note of that for the way back. */
struct visit browser_here(struct browser *browser);
void browser_remember(struct browser *browser, struct visit visit);

/* The next key, of those typed ahead or from the terminal. */
int browser_key(struct browser *browser);
void browser_take_key(struct browser *browser, int key);

/* Draws the pane and the status line. */
void browser_draw(struct browser *browser);

/* Draws a status line, with `right` at its end if there is room. */
void browser_draw_status(const char *left, const char *right);

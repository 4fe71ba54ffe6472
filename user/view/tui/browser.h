/* What every pane works with: the trace, the keyboard and the status line. */
#pragma once

#include "user/view/view.h"

/* A long read that is in progress; see busy.h. */
struct busy {
	const char *action; /* NULL while there is none */
	uint64_t done, total; /* bytes; the total is 0 if it is unknown */
	uint64_t next_look;
	bool is_cancelled;
	uint64_t stop; /* the trace's, saved to be restored */
	struct trace_counts counts; /* likewise */
};

struct browser {
	struct trace *trace;
	const struct view_request *request;
	struct findings *findings; /* of the last reading of the whole trace */
	struct output *text; /* to memory, for whatever is about to be drawn */
	struct busy busy;
	VEC(int) typed; /* keys that came during a long read, of which `taken` are handled */
	size_t taken;
	char *search, *message; /* or NULL */
	bool has_pane; /* the first is ready, so the screen is no longer blank */
	bool quits;
};

/* Shows a message in place of the status line, until the next key. */
void browser_say(struct browser *browser, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* The next key, of those typed ahead or from the terminal. */
int browser_key(struct browser *browser);

/* Draws a status line, with `right` at its end if there is room. */
void browser_draw_status(const char *left, const char *right);

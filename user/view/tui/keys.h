/* The keys that work in every pane, and lead from one pane to another. */
#pragma once

#include "user/view/tui/pane.h"

enum pane_role {
	PANE_GRAPH,
	PANE_FOCUS, /* the graph of one function */
	PANE_REPORT,
	PANE_REPLAY,
	PANE_INFO,
	PANE_SESSIONS,
	PANES,
};

struct tui {
	struct browser browser;
	struct pane *panes[PANES];
	struct pane *pane; /* on the screen; NULL until the first is ready */
	VEC(struct visit) history; /* where each jump began */
};

/* Loads a pane and puts it on the screen. Returns false if the user has cancelled that. */
bool tui_show(struct tui *tui, enum pane_role role);
void tui_take_key(struct tui *tui, int key);

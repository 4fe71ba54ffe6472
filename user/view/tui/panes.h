/* The kinds of pane. None reads the trace until it is first shown. */
#pragma once

#include "user/view/tui/pane.h"

/* The call tree of one program that was run, or of one function with the paths to it. */
struct pane *graph_pane_create(struct browser *browser, column_set columns);

/* The numbers of the images that have calls, perhaps NO_IMAGE too; none until it is loaded. */
const index_vec *graph_pane_sessions(const struct pane *pane);
uint32_t graph_pane_session(const struct pane *pane);
void graph_pane_choose(struct pane *pane, size_t session);

/* Loads a function's graph, with the session and columns of `from` if that is a graph too. */
bool graph_pane_focus(struct pane *pane, uint32_t function, const struct pane *from,
		      column_set columns);

struct pane *report_pane_create(struct browser *browser, column_set columns);
void report_pane_select(struct pane *pane, uint32_t function);

struct pane *replay_pane_create(struct browser *browser, column_set columns);

struct pane *info_pane_create(struct browser *browser);
struct pane *sessions_pane_create(struct browser *browser, struct pane *graph);

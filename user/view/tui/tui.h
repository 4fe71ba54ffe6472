/* The terminal browser. A build without ncurses lacks all of this folder. */
#pragma once

#include "user/view/view.h"

/* It begins with the graph or the report, and the request's columns are that pane's. */
extern const struct view tui_view;

/* The terminal browser. A build without ncurses lacks all of this folder. */
#pragma once

#include "user/view/view.h"

/*
 * Fails unless there is a terminal that it can use. If the recording comes from standard input,
 * keys are read from the controlling terminal.
 */
int tui_check(bool input_is_taken);

/* The first begins with the graph, and the second with the report. -f has chosen that one's
 * columns. */
extern const struct view tui_view, tui_report_view;

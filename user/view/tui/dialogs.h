/* The prompt, the field chooser and the help, which are drawn over a pane. */
#pragma once

#include "user/view/tui/pane.h"

/* Reads a line in place of the status. NULL if it is empty or given up; the caller frees it. */
char *dialog_ask(struct pane *pane, const char *question);

/* The columns that the user wants the pane to have. */
column_set dialog_choose_columns(struct pane *pane);
void dialog_help(struct pane *pane);

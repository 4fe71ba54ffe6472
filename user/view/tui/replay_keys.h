/* The keys that only the replay pane has. */
#pragma once

#include "user/view/tui/replay_state.h"

/* As a pane_kind's take_key(). */
int replay_pane_take_key(struct pane *pane, int key);

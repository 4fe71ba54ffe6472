/* Runs a script over a finished recording. The script writes its own output. */
#pragma once

#include "user/view/view.h"

extern const struct view script_view;

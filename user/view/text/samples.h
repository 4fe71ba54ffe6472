/* The views of what --sample recorded: a flat profile, and folded stacks for a flame graph. */
#pragma once

#include "user/view/view.h"

extern const struct view sample_report_view, sample_stacks_view;

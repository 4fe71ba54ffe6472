/* The views that draw a trace, or hand it to a tool that does. docs/exports.md describes them. */
#pragma once

#include "user/view/view.h"

extern const struct view chrome_view, flame_view, graphviz_view, mermaid_view, svg_view, page_view,
	perfetto_view, pprof_view;

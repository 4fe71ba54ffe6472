/* The figures of a call tree's nodes, in the columns of graph_view. */
#pragma once

#include "user/model/stats/call_tree.h"
#include "user/view/view.h"

/* Whether these columns need a tree that was built with `wants_ranges`. */
bool graph_wants_ranges(column_set columns);

/* What stands in parentheses before a root: its samples, or else the one run of its program. */
static inline uint64_t graph_root_count(const struct trace *trace, const struct call_node *root)
{
	return trace->sampled ? root->calls : 1;
}

/* Gives a figure for each column. */
void graph_fill_figures(uint64_t *figures, const struct call_tree *tree,
			const struct call_node *node, const struct trace *trace);

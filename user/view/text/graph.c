/* The call tree of each program that was run, or of one function with the paths to it. */
#include "user/view/text/graph.h"

#include <inttypes.h>

#include "user/base/text.h"
#include "user/view/text/column_tables.h"
#include "user/view/text/views.h"
#include "user/view/warnings.h"

enum {
	SUM,
	MEAN,
	LEAST,
	MOST,
	TIME_FIGURES
};

/* In the order of graph_columns. */
enum {
	TOTAL = 0,
	SELF = TIME_FIGURES,
	ADDRESS = 2 * TIME_FIGURES,
	GRAPH_FIGURES
};

#define RANGE_COLUMNS (1U << LEAST | 1U << MOST)

struct graph {
	struct trace *trace;
	const struct view_request *request;
	struct output *output;
	const struct column *columns;
	struct call_tree tree, callers;
	VEC(bool) branches; /* for each level of indentation: whether a sibling follows */
};

bool graph_wants_ranges(column_set columns)
{
	return columns & (RANGE_COLUMNS << TOTAL | RANGE_COLUMNS << SELF);
}

static uint64_t address_of(const struct trace *trace, const struct call_node *node)
{
	return addresses_find(trace->addresses, node->function, node->process, node->first_time);
}

static void fill_times(uint64_t *figures, const struct call_node *node, int which, bool net)
{
	uint64_t sum = which ? node->self : node->total;

	figures[SUM] = duration_to_show(sum, net);
	figures[MEAN] = node->calls ? duration_to_show(sum / node->calls, net) : NO_DURATION;
	figures[LEAST] = node->calls ? duration_to_show(node->least[which], net) : NO_DURATION;
	figures[MOST] = node->calls ? duration_to_show(node->most[which], net) : NO_DURATION;
}

void graph_fill_figures(uint64_t *figures, const struct call_tree *tree,
			const struct call_node *node, const struct trace *trace)
{
	if (trace->sampled) { /* as in sample_graph_columns */
		figures[0] = node->total;
		figures[1] = duration_to_show(node->self, false);
		return;
	}
	fill_times(figures + TOTAL, node, 0, trace->net);
	fill_times(figures + SELF, node, 1, trace->net && node->parent);
	figures[ADDRESS] =
		address_of(trace, node->parent ? node : &tree->nodes.items[node->first_child]);
}

/* Without a node, it begins a line between two siblings. */
static void begin_line(struct graph *graph, const struct call_node *node, bool is_branch)
{
	uint64_t figures[GRAPH_FIGURES];

	if (node)
		graph_fill_figures(figures, &graph->tree, node, graph->trace);
	columns_put_figures(graph->output, graph->columns, graph->request->columns,
			    node ? figures : NULL);
	output_text(graph->output, graph->request->columns ? " : " : "");
	for (size_t i = 0; i + is_branch < graph->branches.count; i++)
		output_text(graph->output, graph->branches.items[i] ? " | " : "   ");
	output_text(graph->output, is_branch ? " +-" : "");
}

static void put_node(struct graph *graph, const struct call_node *node, bool is_branch)
{
	begin_line(graph, node, is_branch);
	output_text(graph->output, "(");
	output_decimal(graph->output, node->calls, 0);
	output_text(graph->output, ") ");
	output_text(graph->output, trace_name(graph->trace, node->function));
	if (graph->request->shows_sources)
		view_put_source(graph->output, graph->trace, node->function, " [", "]");
	figures_put_losses(graph->output, losses_of_function(graph->trace, node->function));
	output_text(graph->output, "\n");
}

static bool has_siblings(const struct call_node *nodes, uint32_t node)
{
	return nodes[nodes[nodes[node].parent].first_child].next_sibling;
}

/* An only child stays at its parent's indentation. No recursion, since a trace may be deep. */
static void put_nodes(struct graph *graph, uint32_t root)
{
	const struct call_node *nodes = graph->tree.nodes.items;

	for (uint32_t node = nodes[root].first_child; node;) {
		if (has_siblings(nodes, node))
			vec_push(&graph->branches, nodes[node].next_sibling);
		put_node(graph, &nodes[node], has_siblings(nodes, node));
		if (nodes[node].first_child) {
			node = nodes[node].first_child;
			continue;
		}
		for (; node != root && !nodes[node].next_sibling; node = nodes[node].parent)
			graph->branches.count -= has_siblings(nodes, node);
		if (node == root)
			break;
		begin_line(graph, NULL, false);
		output_text(graph->output, "\n");
		graph->branches.count--;
		node = nodes[node].next_sibling;
	}
}

static void put_backtrace(struct graph *graph, size_t number, const struct call_node *end)
{
	const struct call_node *nodes = graph->callers.nodes.items;
	index_vec path = { 0 };

	output_format(graph->output, " backtrace #%zu: %s %" PRIu64 ", time ", number,
		      graph->trace->sampled ? "samples" : "hit", end->calls);
	output_duration(graph->output, duration_to_show(end->total, graph->trace->net));
	figures_put_losses(graph->output, losses_of_function(graph->trace, end->function));
	output_text(graph->output, "\n");
	for (const struct call_node *node = end; node->parent; node = &nodes[node->parent])
		vec_push(&path, node - nodes);
	for (size_t depth = 0; path.count; depth++) {
		const struct call_node *node = &nodes[path.items[--path.count]];

		output_format(graph->output, "   [%zu] %s (%#" PRIx64 ")\n", depth,
			      trace_name(graph->trace, node->function),
			      address_of(graph->trace, node));
	}
	output_text(graph->output, "\n");
	vec_free(&path);
}

struct ranked_node {
	uint64_t rank;
	uint32_t node;
};

/* The newest comes first, as in uftrace; of samples, the heaviest. */
static void put_backtraces(struct graph *graph, uint32_t image)
{
	const struct call_node *nodes = graph->callers.nodes.items;
	VEC(struct ranked_node) ends = { 0 };
	uint32_t root = nodes[NO_NODE].first_child;
	size_t depth = 0;

	while (nodes[root].function != image)
		root = nodes[root].next_sibling;
	for (uint32_t node = root; (node = call_tree_next(&graph->callers, root, node, &depth));)
		if (nodes[node].frames)
			vec_push(&ends, { graph->trace->sampled ? nodes[node].total :
								  nodes[node].first_time,
					  node });
	vec_sort_by_key(&ends);
	output_text(graph->output, "=============== BACKTRACE ===============\n");
	for (size_t i = 0; i < ends.count; i++)
		put_backtrace(graph, i, &nodes[ends.items[ends.count - 1 - i].node]);
	vec_free(&ends);
}

static void put_image(struct graph *graph, uint32_t root)
{
	const struct call_node *node = &graph->tree.nodes.items[root];
	const char *program = text_file_name(trace_image_program(graph->trace, node->function));

	output_format(graph->output, "# %s Call Graph for '%s' (session: %016" PRIx64 ")\n",
		      graph->trace->sampled ? "Sampled" : "Function",
		      graph->request->focus ?: program,
		      trace_image_session(graph->trace, node->function));
	if (graph->trace->sampled)
		output_text(graph->output, "# " SAMPLES_WARNING "\n");
	if (graph->request->focus)
		put_backtraces(graph, node->function);
	output_text(graph->output, "========== FUNCTION CALL GRAPH ==========\n");
	columns_put_heading(graph->output, graph->columns, graph->request->columns, "  ");
	if (graph->request->columns)
		output_text(graph->output, graph->request->shows_sources ?
						   "   FUNCTION [SOURCE]\n" :
						   "   FUNCTION\n");
	if (!graph->request->focus) {
		begin_line(graph, node, false);
		output_format(graph->output, "(%" PRIu64 ") %s\n",
			      graph_root_count(graph->trace, node), program);
	}
	put_nodes(graph, root);
	output_text(graph->output, "\n");
}

static void show(struct trace *trace, const struct view_request *request, struct output *output,
		 struct findings *findings)
{
	struct graph graph = { trace, request, output, graph_view_for(trace->sampled)->columns };
	index_vec roots = { 0 };

	findings->lower_bounds =
		call_tree_build(&graph.tree, &graph.callers, trace,
				&(struct call_tree_request){
					true, request->focus,
					.wants_ranges = graph_wants_ranges(request->columns) });
	for (uint32_t root = graph.tree.nodes.items[NO_NODE].first_child; root;
	     root = graph.tree.nodes.items[root].next_sibling)
		vec_push(&roots, root);
	findings->is_empty = !roots.count;
	findings->hides_marks = true;
	while (roots.count)
		put_image(&graph, roots.items[--roots.count]);
	vec_free(&roots);
	vec_free(&graph.branches);
	call_tree_free(&graph.tree);
	call_tree_free(&graph.callers);
}

const struct view graph_view = { graph_columns, show };
const struct view sample_graph_view = { sample_graph_columns, show };

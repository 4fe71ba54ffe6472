#include <inttypes.h>

#include "user/base/text.h"
#include "user/model/lookup/images.h"
#include "user/view/text/graph.h"
#include "user/view/text/views.h"
#include "user/view/tui/panes.h"
#include "user/view/tui/screen/fold_tree.h"

/* In a deep recursion, the paths to a function are together as long as the square of the depth. */
#define MOST_CALLERS 1000000

enum role {
	ROLE_PROGRAM,
	ROLE_CALLEE,
	ROLE_CALLER, /* a step on a path to the focus, with the figures of the path's end */
	ROLE_CALLERS_HEADING,
	ROLE_CALLEES_HEADING,
};

/* What an item of the tree stands for. */
struct entry {
	uint32_t node, path_end; /* of a caller, both are in `callers` */
	enum role role;
};

struct graph_pane {
	struct pane pane;
	struct call_tree tree, callers;
	bool has_ranges;
	uint32_t focus; /* or NO_FUNCTION */
	bool by_image;
	uint32_t image; /* that is shown, if by image */
	index_vec sessions;
	struct fold_tree folds;
	VEC(struct entry) entries; /* by item */
	size_t paths_left_out;
};

static uint32_t root_of(const struct call_tree *tree, const struct graph_pane *graph)
{
	uint32_t root = tree->nodes.items[NO_NODE].first_child;

	while (root && graph->by_image && tree->nodes.items[root].function != graph->image)
		root = tree->nodes.items[root].next_sibling;
	return root;
}

static uint32_t add_entry(struct graph_pane *graph, uint32_t parent, struct entry entry)
{
	vec_push(&graph->entries, entry);
	return fold_tree_add(&graph->folds, parent);
}

static void add_callees(struct graph_pane *graph, uint32_t root, enum role role)
{
	index_vec path = { 0 };
	size_t depth = 0;

	vec_push(&path, add_entry(graph, NO_ITEM, (struct entry){ root, .role = role }));
	for (uint32_t node = root; (node = call_tree_next(&graph->tree, root, node, &depth));) {
		path.count = depth;
		vec_push(&path, add_entry(graph, *vec_last(&path),
					  (struct entry){ node, .role = ROLE_CALLEE }));
	}
	vec_free(&path);
}

/* As in uftrace, a path is folded at the direct caller. */
static void add_path(struct graph_pane *graph, uint32_t heading, uint32_t end)
{
	const struct call_node *nodes = graph->callers.nodes.items;
	uint32_t item = heading;

	for (uint32_t node = end; nodes[node].parent; node = nodes[node].parent) {
		item = add_entry(graph, item, (struct entry){ node, end, ROLE_CALLER });
		graph->folds.items.items[item].is_folded = node == nodes[end].parent;
	}
}

static void add_callers(struct graph_pane *graph)
{
	uint32_t root = root_of(&graph->callers, graph);
	uint32_t heading =
		add_entry(graph, NO_ITEM, (struct entry){ .role = ROLE_CALLERS_HEADING });
	size_t depth = 0;

	graph->paths_left_out = 0;
	for (uint32_t node = root; (node = call_tree_next(&graph->callers, root, node, &depth));) {
		if (!graph->callers.nodes.items[node].frames)
			continue;
		if (graph->entries.count < MOST_CALLERS)
			add_path(graph, heading, node);
		else
			graph->paths_left_out++;
	}
}

static void make_fold_tree(struct graph_pane *graph)
{
	uint32_t root = root_of(&graph->tree, graph);

	fold_tree_free(&graph->folds);
	graph->entries.count = 0;
	if (root && graph->focus != NO_FUNCTION)
		add_callers(graph);
	if (root)
		add_callees(graph, root,
			    graph->focus == NO_FUNCTION ? ROLE_PROGRAM : ROLE_CALLEES_HEADING);
	fold_tree_finish(&graph->folds);
	graph->pane.count = graph->folds.rows.count;
	graph->pane.cursor = graph->pane.top = graph->pane.shift = 0;
}

static bool read_tree(struct graph_pane *graph, uint32_t focus, bool by_image)
{
	struct browser *browser = graph->pane.browser;
	struct call_tree_request request = {
		by_image, focus == NO_FUNCTION ? NULL : trace_name(browser->trace, focus),
		.wants_ranges = graph_wants_ranges(graph->pane.columns)
	};
	struct call_tree tree = { 0 }, callers = { 0 };
	uint64_t lower_bounds;

	busy_begin(browser, "reading", EXTENT_WHOLE);
	lower_bounds = call_tree_build(&tree, &callers, browser->trace, &request);
	if (!busy_end(browser)) {
		call_tree_free(&tree);
		call_tree_free(&callers);
		return false;
	}
	call_tree_free(&graph->tree);
	call_tree_free(&graph->callers);
	graph->tree = tree;
	graph->callers = callers;
	graph->has_ranges = request.wants_ranges;
	if (focus == NO_FUNCTION) {
		browser->findings->lower_bounds = lower_bounds;
		browser->findings->is_empty = !tree.nodes.items[NO_NODE].first_child;
	}
	return true;
}

/* Nodes get the same numbers at every reading, so the folds outlast a second one. */
static bool load(struct pane *pane)
{
	struct graph_pane *graph = (struct graph_pane *)pane;
	bool is_first = !graph->tree.nodes.count;

	if (!is_first && (graph->has_ranges || !graph_wants_ranges(pane->columns)))
		return true;
	if (!read_tree(graph, graph->focus, graph->by_image))
		return false;
	if (!is_first)
		return true;
	for (uint32_t root = graph->tree.nodes.items[NO_NODE].first_child; root;
	     root = graph->tree.nodes.items[root].next_sibling)
		vec_push(&graph->sessions, graph->tree.nodes.items[root].function);
	if (graph->sessions.count)
		graph->image = graph->sessions.items[0];
	make_fold_tree(graph);
	return true;
}

const index_vec *graph_pane_sessions(const struct pane *pane)
{
	return &((const struct graph_pane *)pane)->sessions;
}

uint32_t graph_pane_session(const struct pane *pane)
{
	return ((const struct graph_pane *)pane)->image;
}

void graph_pane_choose(struct pane *pane, size_t session)
{
	struct graph_pane *graph = (struct graph_pane *)pane;

	if (graph->image == graph->sessions.items[session])
		return;
	graph->image = graph->sessions.items[session];
	make_fold_tree(graph);
}

static bool change_focus(struct graph_pane *graph, uint32_t function, bool by_image, uint32_t image)
{
	if (!read_tree(graph, function, by_image))
		return false;
	graph->focus = function;
	graph->by_image = by_image;
	graph->image = image;
	make_fold_tree(graph);
	return true;
}

bool graph_pane_focus(struct pane *pane, uint32_t function, const struct pane *from,
		      column_set columns)
{
	const struct graph_pane *other = from->kind == pane->kind ? (const void *)from : NULL;
	column_set before = pane->columns;

	pane->columns = other ? from->columns : columns;
	if (change_focus((struct graph_pane *)pane, function, other && other->by_image,
			 other ? other->image : NO_IMAGE))
		return true;
	pane->columns = before;
	return false;
}

static const struct call_node *node_of(const struct graph_pane *graph, uint32_t item)
{
	const struct entry *entry = &graph->entries.items[item];

	return &(entry->role == ROLE_CALLER ? &graph->callers : &graph->tree)
			->nodes.items[entry->node];
}

/* The node whose figures an item shows; NULL for a heading. */
static const struct call_node *counted_node(const struct graph_pane *graph, uint32_t item)
{
	const struct entry *entry = &graph->entries.items[item];

	if (entry->role == ROLE_CALLER)
		return &graph->callers.nodes.items[entry->path_end];
	return entry->role < ROLE_CALLER ? node_of(graph, item) : NULL;
}

static uint32_t function_of(const struct graph_pane *graph, uint32_t item)
{
	enum role role = graph->entries.items[item].role;

	return role == ROLE_CALLEE || role == ROLE_CALLER ? node_of(graph, item)->function :
							    NO_FUNCTION;
}

static const char *name_of(struct pane *pane, size_t item)
{
	uint32_t function = function_of((struct graph_pane *)pane, item);

	return function == NO_FUNCTION ? NULL : trace_name(pane->browser->trace, function);
}

static uint32_t current_item(const struct pane *pane)
{
	return ((const struct graph_pane *)pane)->folds.rows.items[pane->cursor].item;
}

static void put_title(struct pane *pane, struct output *output)
{
	struct graph_pane *graph = (struct graph_pane *)pane;

	pane_put_titles(pane, output, "  ", UINT32_MAX);
	output_text(output, pane->columns ? " :\t FUNCTION" : "\t FUNCTION");
	if (graph->focus != NO_FUNCTION)
		output_format(output, ": callers and callees of '%s'",
			      trace_name(pane->browser->trace, graph->focus));
}

/* A caller's row has no least or most time, its own address, and a self time only at the focus. */
static void put_figures(struct graph_pane *graph, struct fold_tree_row row, struct output *output)
{
	const struct call_node *node = row.is_gap ? NULL : counted_node(graph, row.item);
	const struct column *table = graph->pane.table;
	bool is_caller = node && graph->entries.items[row.item].role == ROLE_CALLER;
	uint64_t figures[MOST_COLUMNS];
	struct call_node shown;

	if (node) {
		shown = *node;
		shown.function = node_of(graph, row.item)->function;
		graph_fill_figures(figures, &graph->tree, &shown, graph->pane.browser->trace);
	}
	for (unsigned i = 0; is_caller && table[i].name; i++)
		if (graph_wants_ranges(1U << i) ||
		    (text_starts_with(table[i].name, "self") && node != node_of(graph, row.item)))
			figures[i] = NO_DURATION;
	columns_put_figures(output, table, graph->pane.columns, node ? figures : NULL);
	output_text(output, graph->pane.columns ? " :" : "");
}

static void put_row(struct pane *pane, size_t number, struct output *output)
{
	struct graph_pane *graph = (struct graph_pane *)pane;
	struct fold_tree_row row = graph->folds.rows.items[number];
	enum role role = graph->entries.items[row.item].role;
	struct trace *trace = pane->browser->trace;

	put_figures(graph, row, output);
	fold_tree_put_branches(&graph->folds, number, output);
	if (row.is_gap)
		return;
	if (role == ROLE_PROGRAM) {
		output_format(output, "(%" PRIu64 ") %s",
			      graph_root_count(trace, node_of(graph, row.item)),
			      text_file_name(trace_image_program(trace, graph->image)));
	} else if (role == ROLE_CALLERS_HEADING) {
		output_text(output, "========== Back-trace ==========");
		if (graph->paths_left_out)
			output_format(output, " %zu more paths are left out",
				      graph->paths_left_out);
	} else if (role == ROLE_CALLEES_HEADING) {
		output_text(output, "========== Call Graph ==========");
	} else {
		output_format(output, "(%" PRIu64 ") %s", counted_node(graph, row.item)->calls,
			      name_of(pane, row.item));
		if (pane->browser->request->shows_sources)
			view_put_source(output, trace, function_of(graph, row.item), " [", "]");
		figures_put_losses(output, losses_of_function(trace, function_of(graph, row.item)));
	}
}

static bool is_gap(struct pane *pane, size_t row)
{
	return ((struct graph_pane *)pane)->folds.rows.items[row].is_gap;
}

static void go_to(struct graph_pane *graph, uint32_t item)
{
	fold_tree_reveal(&graph->folds, item);
	fold_tree_lay_out(&graph->folds);
	graph->pane.count = graph->folds.rows.count;
	pane_jump(&graph->pane, graph->folds.items.items[item].row);
}

static uint32_t longest_child(const struct graph_pane *graph, uint32_t item)
{
	uint32_t longest = fold_tree_first_child(&graph->folds, item);

	for (uint32_t child = longest; child != NO_ITEM;
	     child = fold_tree_next_sibling(&graph->folds, child))
		if (counted_node(graph, child)->total > counted_node(graph, longest)->total)
			longest = child;
	return longest;
}

static int take_key(struct pane *pane, int key)
{
	struct graph_pane *graph = (struct graph_pane *)pane;
	struct fold_tree *tree = &graph->folds;
	uint32_t item = current_item(pane);

	if (key == '\n')
		tree->items.items[item].is_folded ^= true;
	else if (key == 'c' || key == 'e' || key == 'C' || key == 'E')
		fold_tree_fold_below(tree, item, key == 'c' || key == 'C', key < 'a');
	else if (key == 'n')
		item = fold_tree_next_sibling(tree, item);
	else if (key == 'p')
		item = fold_tree_previous_sibling(tree, item);
	else if (key == 'u')
		item = tree->items.items[item].parent;
	else if (key == 'l')
		item = longest_child(graph, item);
	else
		return key;
	if (item != NO_ITEM)
		go_to(graph, item);
	return NO_KEY;
}

static void find(struct pane *pane, const char *text, enum search_direction direction)
{
	struct graph_pane *graph = (struct graph_pane *)pane;
	struct haystack items = { graph->entries.count, pane->count ? current_item(pane) : 0,
				  name_of };
	size_t item = pane_search(pane, items, text, direction);

	if (item != SIZE_MAX)
		go_to(graph, item);
}

static struct visit here(struct pane *pane)
{
	const struct graph_pane *graph = (struct graph_pane *)pane;

	return (struct visit){ pane, .graph = { graph->focus, graph->image,
						pane->count ? current_item(pane) : NO_ITEM,
						graph->by_image } };
}

static bool come_back(struct pane *pane, struct visit visit)
{
	struct graph_pane *graph = (struct graph_pane *)pane;

	if (visit.graph.focus != graph->focus || visit.graph.by_image != graph->by_image) {
		if (!change_focus(graph, visit.graph.focus, visit.graph.by_image,
				  visit.graph.image))
			return false;
	} else if (visit.graph.image != graph->image) {
		graph->image = visit.graph.image;
		make_fold_tree(graph);
	}
	if (visit.graph.item < graph->entries.count)
		go_to(graph, visit.graph.item);
	return true;
}

static bool is_on_call(struct pane *pane)
{
	return function_of((struct graph_pane *)pane, current_item(pane)) != NO_FUNCTION;
}

/* A heading stands for the focus. */
static uint32_t function(struct pane *pane)
{
	struct graph_pane *graph = (struct graph_pane *)pane;

	return is_on_call(pane) ? function_of(graph, current_item(pane)) : graph->focus;
}

/* A caller's first_time is that of the call of the focus that it led to. */
static uint64_t first_time(struct pane *pane)
{
	struct graph_pane *graph = (struct graph_pane *)pane;

	return is_on_call(pane) ? node_of(graph, current_item(pane))->first_time : 0;
}

static size_t indentation(struct pane *pane)
{
	return fold_tree_indentation(&((struct graph_pane *)pane)->folds, pane->cursor);
}

static bool put_status(struct pane *pane, struct output *output)
{
	struct graph_pane *graph = (struct graph_pane *)pane;
	const struct call_node *node = counted_node(graph, current_item(pane));
	const struct trace *trace = pane->browser->trace;

	if (node && node->unobserved_ends)
		output_format(output, "lower bounds: %u end%s not observed", node->unobserved_ends,
			      text_plural(node->unobserved_ends));
	else if (is_on_call(pane))
		return false;
	else if (graph->by_image)
		output_format(output, "session %016" PRIx64 " (%s)",
			      trace_image_session(trace, graph->image),
			      trace_image_program(trace, graph->image));
	else
		output_text(output, "all sessions");
	return true;
}

static void release(struct pane *pane)
{
	struct graph_pane *graph = (struct graph_pane *)pane;

	call_tree_free(&graph->tree);
	call_tree_free(&graph->callers);
	fold_tree_free(&graph->folds);
	vec_free(&graph->sessions);
	vec_free(&graph->entries);
}

static const struct pane_kind graph_kind = {
	"graph",
	put_title,
	put_row,
	release,
	.load = load,
	.is_gap = is_gap,
	.take_key = take_key,
	.find = find,
	.here = here,
	.come_back = come_back,
	.function = function,
	.first_time = first_time,
	.indentation = indentation,
	.put_status = put_status,
};

struct pane *graph_pane_create(struct browser *browser, column_set columns)
{
	struct graph_pane *graph = allocate(struct graph_pane);

	graph->pane = (struct pane){ &graph_kind, browser,
				     graph_view_for(browser->trace->sampled)->columns, columns };
	graph->focus = NO_FUNCTION;
	graph->by_image = true;
	return &graph->pane;
}

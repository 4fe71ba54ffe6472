#include "user/view/export/flame.h"

#include <sys/param.h>

#include "user/model/stats/call_tree.h"
#include "user/view/export/web.h"

#define FIGURES_OF_COMPARISON 4

/* Node 0 is the whole. A node comes after its parent. */
struct node {
	struct flame_frame frame;
	uint32_t parent, first_child, next_sibling;
	uint64_t in_children;
};

struct builder {
	VEC(struct node) nodes;
	struct table children; /* by parent and name; only when comparing */
	struct text_set names;
	uint32_t name_count;
	bool compares;
};

static uint32_t find_child(struct builder *builder, uint32_t parent, struct trace *trace,
			   uint32_t function)
{
	const char *name = trace_name(trace, function);
	uint32_t child = builder->nodes.count;

	if (builder->compares) {
		uint64_t key = (uint64_t)parent << 32 |
			       text_set_add(&builder->names, name, builder->name_count++);
		uint32_t known = (uintptr_t)table_get(&builder->children, key);

		if (known)
			return known;
		table_put(&builder->children, key, (void *)(uintptr_t)child);
	}
	vec_push(&builder->nodes, { { name, .depth = builder->nodes.items[parent].frame.depth + 1,
				      .kind = frame_kind_of(trace, function) },
				    parent });
	return child;
}

static void add_side(struct builder *builder, struct trace *trace, int side,
		     struct findings *findings)
{
	struct call_tree tree = { 0 };
	index_vec path = { 0 };
	size_t depth = 0;
	uint32_t root;

	findings->lower_bounds +=
		call_tree_build(&tree, NULL, trace, &(struct call_tree_request){ 0 });
	root = tree.nodes.items[NO_NODE].first_child;
	builder->nodes.items[0].frame.sides[side].total = tree.nodes.items[root].total;
	builder->nodes.items[0].frame.sides[side].calls = tree.nodes.items[root].calls;
	vec_push(&path, 0);
	for (uint32_t i = root; root && (i = call_tree_next(&tree, root, i, &depth));) {
		const struct call_node *node = &tree.nodes.items[i];
		uint32_t child = find_child(builder, path.items[depth - 1], trace, node->function);

		builder->nodes.items[child].frame.sides[side] =
			(struct flame_figures){ node->total, node->self, node->calls,
						node->unobserved_ends };
		path.count = depth;
		vec_push(&path, child);
	}
	vec_free(&path);
	call_tree_free(&tree);
}

static int compare_widths(const void *left, const void *right, void *context)
{
	const struct node *nodes = context;
	const struct flame_frame *a = &nodes[*(const uint32_t *)left].frame,
				 *b = &nodes[*(const uint32_t *)right].frame;

	return compare_numbers(a->width, b->width) ?: strcmp(b->name, a->name);
}

/* A caller that ran while tracing was off may have less time than its callees. */
static void link_nodes(struct builder *builder)
{
	struct node *nodes = builder->nodes.items;
	index_vec order = { 0 };

	for (uint32_t i = builder->nodes.count; i--;) {
		struct flame_frame *frame = &nodes[i].frame;

		frame->width =
			MAX(frame->sides[0].total + frame->sides[1].total, nodes[i].in_children);
		if (!i)
			break;
		nodes[nodes[i].parent].in_children += frame->width;
		vec_push(&order, i);
	}
	if (order.count)
		qsort_r(order.items, order.count, sizeof(*order.items), compare_widths, nodes);
	vec_each(i, &order) {
		nodes[*i].next_sibling = nodes[nodes[*i].parent].first_child;
		nodes[nodes[*i].parent].first_child = *i;
	}
	vec_free(&order);
}

static void lay_out(struct flame *flame, struct node *nodes)
{
	uint32_t i = 0;

	do {
		uint64_t start = nodes[i].frame.start;

		vec_push(&flame->frames, nodes[i].frame);
		for (uint32_t c = nodes[i].first_child; c; c = nodes[c].next_sibling) {
			nodes[c].frame.start = start;
			start += nodes[c].frame.width;
		}
		if (nodes[i].first_child) {
			i = nodes[i].first_child;
			continue;
		}
		while (i && !nodes[i].next_sibling)
			i = nodes[i].parent;
		i = nodes[i].next_sibling;
	} while (i);
}

void flame_build(struct flame *flame, struct trace *trace, struct trace *other,
		 struct findings *findings)
{
	struct builder builder = { .compares = other };

	vec_push(&builder.nodes, { { "all", .kind = FRAME_EVENT } });
	add_side(&builder, trace, 0, findings);
	if (other)
		add_side(&builder, other, 1, findings);
	link_nodes(&builder);
	lay_out(flame, builder.nodes.items);
	flame->compares = other;
	flame->is_sampled = trace->sampled;
	findings->is_empty = flame->frames.count == 1;
	findings->hides_marks = true;
	vec_free(&builder.nodes);
	table_clear(&builder.children, NULL);
	text_set_free(&builder.names);
}

void flame_free(struct flame *flame)
{
	vec_free(&flame->frames);
}

/* Among frames of equal width the earlier stay, so no callee is kept without its caller. */
void flame_prune(struct flame *flame, size_t most)
{
	size_t count = flame->frames.count, kept = 0, ties;
	address_vec widths = { 0 };
	uint64_t least;

	if (count <= most || !most)
		return;
	for (size_t i = 0; i < count; i++)
		vec_push(&widths, flame->frames.items[i].width);
	vec_sort_by_key(&widths);
	least = widths.items[count - most];
	ties = vec_rank(&widths, least) - (count - most);
	vec_each(frame, &flame->frames) {
		if (frame->width < least || (frame->width == least && !ties))
			continue;
		ties -= frame->width == least;
		flame->frames.items[kept++] = *frame;
	}
	flame->frames.count = kept;
	flame->dropped += count - kept;
	vec_free(&widths);
}

void flame_add_warnings(const struct flame *flame, text_list *warnings)
{
	uint32_t deepest = 0;

	vec_each(frame, &flame->frames)
		deepest = MAX(deepest, frame->depth);
	if (deepest >= FLAME_MOST_ROWS)
		warnings_add(warnings,
			     "the flame graph draws %d of its %u levels at a time; "
			     "click a low frame to see further",
			     FLAME_MOST_ROWS, deepest + 1);
	if (flame->dropped)
		warnings_add(warnings, "the flame graph leaves out its %zu narrowest frames",
			     flame->dropped);
}

int flame_change(const struct flame_frame *frame)
{
	/* The share of the longer time that the shorter one lacks. */
	static const double limits[FLAME_CHANGE_STEPS] = { 0.05, 0.15, 0.35, 0.65 };
	uint64_t before = frame->sides[0].total, after = frame->sides[1].total;
	double share = before == after ? 0 : 1 - (double)MIN(before, after) / MAX(before, after);
	int steps = 0;

	while (steps < FLAME_CHANGE_STEPS && share >= limits[steps])
		steps++;
	return after > before ? steps : -steps;
}

void flame_put_data(const struct flame *flame, struct output *output, struct string_table *strings)
{
	output_text(output, "[");
	vec_each(frame, &flame->frames) {
		const struct flame_figures *a = &frame->sides[0], *b = &frame->sides[1];
		uint64_t row[] = { frame->depth, string_table_add(strings, frame->name),
				   frame->kind,	 frame->width,
				   a->total,	 a->self,
				   a->calls,	 a->unobserved_ends + b->unobserved_ends,
				   b->total,	 b->self,
				   b->calls,	 flame_change(frame) + FLAME_CHANGE_STEPS };

		web_put_row(output, frame == flame->frames.items, row,
			    ARRAY_SIZE(row) - (flame->compares ? 0 : FIGURES_OF_COMPARISON));
	}
	output_text(output, "]");
}

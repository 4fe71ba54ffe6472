/* Which task made which: processes with long branches, and threads with short ones. */
#include <sys/param.h>

#include "user/model/stats/statistics.h"
#include "user/store/task_reader.h"
#include "user/view/text/column_tables.h"
#include "user/view/text/views.h"

struct task_node {
	const struct task_statistics *statistics;
	const struct catalog_task *identity;
	struct task_node *parent, *first_child, *next_sibling;
};

struct task_tree {
	struct trace *trace;
	struct output *output;
	column_set columns;
	struct task_node *nodes;
	VEC(char) indent;
};

static int compare_starts(const void *left, const void *right)
{
	const struct task_node *a = *(const struct task_node *const *)left,
			       *b = *(const struct task_node *const *)right;

	return compare_numbers(a->statistics->first - 1, b->statistics->first - 1) ?:
		       compare_numbers(a, b);
}

/* Siblings are in the order of their first calls, and those without any come last. */
static void link_siblings(struct task_node *nodes, size_t count)
{
	VEC(struct task_node *) order = { 0 };

	for (size_t i = 0; i < count; i++)
		vec_push(&order, &nodes[i]);
	vec_sort(&order, compare_starts);
	while (order.count) {
		struct task_node *node = order.items[--order.count];

		node->next_sibling = node->parent->first_child;
		node->parent->first_child = node;
	}
	vec_free(&order);
}

/* A thread hangs from its process, whichever thread made it. The root stands for no task. */
static void link_nodes(struct task_tree *tree, const struct statistics *statistics,
		       struct task_node *root)
{
	struct table by_id = { 0 };

	for (size_t i = 0; i < statistics->tasks.count; i++) {
		const struct catalog_task *task =
			&tree->trace->catalog->tasks.items[statistics->tasks.items[i].task];
		struct task_node *parent =
			table_get(&by_id, task->id != task->process ? task->process : task->parent) ?:
				root;
		struct task_node *node = &tree->nodes[i];

		*node = (struct task_node){ &statistics->tasks.items[i], task, parent };
		table_put(&by_id, task->id, node);
	}
	table_clear(&by_id, NULL);
	link_siblings(tree->nodes, statistics->tasks.count);
}

static bool is_thread(const struct task_node *node)
{
	return node->identity->id != node->identity->process;
}

static void begin_line(struct task_tree *tree, const uint64_t *figures)
{
	columns_put_figures(tree->output, task_graph_columns, tree->columns, figures);
	output_text(tree->output, tree->columns ? " : " : "");
	output_bytes(tree->output, tree->indent.items, tree->indent.count);
}

static const char *branch_of(const struct task_node *node)
{
	if (!node->parent->identity)
		return "";
	return is_thread(node) ? " +-" : " +----";
}

static void put_node(struct task_tree *tree, const struct task_node *node, bool follows_process)
{
	const struct task_statistics *task = node->statistics;
	uint64_t total = task->last - MIN(task->first, task->last),
		 idle = task->waiting + task->preempted;
	uint64_t figures[] = { duration_to_show(total, false),
			       duration_to_show(total - MIN(idle, total), false),
			       node->identity->id };
	const char *branch = branch_of(node),
		   *name = reader_task_name(tree->trace->reader, task->task);

	if (*branch && (follows_process || !is_thread(node))) {
		begin_line(tree, NULL);
		output_format(tree->output, "%-*s\n", (int)strlen(branch), " |");
	}
	begin_line(tree, figures);
	output_text(tree->output, branch);
	if (is_thread(node))
		output_colored(tree->output, COLOR_GREEN, name);
	else
		output_text(tree->output, name);
	output_text(tree->output, "\n");
	vec_append(&tree->indent, node->next_sibling ? " |    " : "      ", strlen(branch));
}

static void put_nodes(struct task_tree *tree, const struct task_node *root)
{
	bool follows_process = false;

	for (const struct task_node *node = root->first_child; node;) {
		put_node(tree, node, follows_process);
		follows_process = false;
		if (node->first_child) {
			node = node->first_child;
			continue;
		}
		for (; node != root; node = node->parent) {
			tree->indent.count -= strlen(branch_of(node));
			follows_process = !is_thread(node);
			if (node->next_sibling)
				break;
		}
		node = node->next_sibling;
	}
}

static void show(struct trace *trace, const struct view_request *request, struct output *output,
		 struct findings *findings)
{
	struct task_tree tree = { trace, output, request->columns,
				  allocate_array(struct task_node, trace->tasks.count) };
	struct statistics statistics = { 0 };
	struct task_node root = { 0 };

	statistics_gather(&statistics, trace);
	link_nodes(&tree, &statistics, &root);
	vec_reserve(&tree.indent, 1);
	output_text(output, "========== TASK GRAPH ==========\n");
	columns_put_heading(output, task_graph_columns, request->columns, "  ");
	output_text(output, request->columns ? "   TASK NAME\n" : "");
	put_nodes(&tree, &root);
	output_text(output, "\n");
	findings->hides_marks = true;
	statistics_free(&statistics);
	vec_free(&tree.indent);
	free(tree.nodes);
}

const struct view task_graph_view = { task_graph_columns, show };

/* Which task made which: processes with long branches, and threads with short ones. */
#include <sys/param.h>

#include "user/model/stats/statistics.h"
#include "user/store/task_reader.h"
#include "user/view/view.h"

static const struct column task_columns[] = {
	{ "total", "TOTAL TIME", .by_default = true },
	{ "self", " SELF TIME", .by_default = true },
	{ "tid", "   TID  ", .by_default = true, .unit = UNIT_TASK },
	{ NULL },
};

struct relative {
	const struct task_statistics *statistics;
	const struct catalog_task *identity;
	struct relative *parent, *first_child, *next_sibling;
};

struct family {
	struct trace *trace;
	struct output *output;
	column_set columns;
	struct relative *members;
	VEC(char) indent;
};

static int compare_starts(const void *left, const void *right)
{
	const struct relative *a = *(const struct relative *const *)left,
			      *b = *(const struct relative *const *)right;

	return compare_numbers(a->statistics->first - 1, b->statistics->first - 1) ?:
		       compare_numbers(a, b);
}

/* Siblings are in the order of their first calls, and those without any come last. */
static void link_siblings(struct relative *members, size_t count)
{
	VEC(struct relative *) order = { 0 };

	for (size_t i = 0; i < count; i++)
		vec_push(&order, &members[i]);
	vec_sort(&order, compare_starts);
	while (order.count) {
		struct relative *member = order.items[--order.count];

		member->next_sibling = member->parent->first_child;
		member->parent->first_child = member;
	}
	vec_free(&order);
}

/* A thread hangs from its process, whichever thread made it. The root stands for no task. */
static void link_members(struct family *family, const struct statistics *statistics,
			 struct relative *root)
{
	struct table by_id = { 0 };

	for (size_t i = 0; i < statistics->tasks.count; i++) {
		const struct catalog_task *task =
			&family->trace->catalog->tasks.items[statistics->tasks.items[i].task];
		struct relative *parent =
			table_get(&by_id, task->id != task->process ? task->process : task->parent) ?:
				root;
		struct relative *member = &family->members[i];

		*member = (struct relative){ &statistics->tasks.items[i], task, parent };
		table_put(&by_id, task->id, member);
	}
	table_clear(&by_id, NULL);
	link_siblings(family->members, statistics->tasks.count);
}

static bool is_thread(const struct relative *member)
{
	return member->identity->id != member->identity->process;
}

static void begin_line(struct family *family, const uint64_t *figures)
{
	columns_put_figures(family->output, task_columns, family->columns, figures);
	output_text(family->output, family->columns ? " : " : "");
	output_bytes(family->output, family->indent.items, family->indent.count);
}

static const char *branch_of(const struct relative *member)
{
	if (!member->parent->identity)
		return "";
	return is_thread(member) ? " +-" : " +----";
}

static void put_member(struct family *family, const struct relative *member, bool follows_process)
{
	const struct task_statistics *task = member->statistics;
	uint64_t total = task->last - MIN(task->first, task->last),
		 idle = task->waiting + task->preempted;
	uint64_t figures[] = { duration_to_show(total, false),
			       duration_to_show(total - MIN(idle, total), false),
			       member->identity->id };
	const char *branch = branch_of(member),
		   *name = reader_task_name(family->trace->reader, task->task);

	if (*branch && (follows_process || !is_thread(member))) {
		begin_line(family, NULL);
		output_format(family->output, "%-*s\n", (int)strlen(branch), " |");
	}
	begin_line(family, figures);
	output_text(family->output, branch);
	if (is_thread(member))
		output_colored(family->output, COLOR_GREEN, name);
	else
		output_text(family->output, name);
	output_text(family->output, "\n");
	vec_append(&family->indent, member->next_sibling ? " |    " : "      ", strlen(branch));
}

static void put_members(struct family *family, const struct relative *root)
{
	bool follows_process = false;

	for (const struct relative *member = root->first_child; member;) {
		put_member(family, member, follows_process);
		follows_process = false;
		if (member->first_child) {
			member = member->first_child;
			continue;
		}
		for (; member != root; member = member->parent) {
			family->indent.count -= strlen(branch_of(member));
			follows_process = !is_thread(member);
			if (member->next_sibling)
				break;
		}
		member = member->next_sibling;
	}
}

static void show(struct trace *trace, const struct view_request *request, struct output *output,
		 struct findings *findings)
{
	struct family family = { trace, output, request->columns,
				 allocate_array(struct relative, trace->tasks.count) };
	struct statistics statistics = { 0 };
	struct relative root = { 0 };

	statistics_gather(&statistics, trace);
	link_members(&family, &statistics, &root);
	vec_reserve(&family.indent, 1);
	output_text(output, "========== TASK GRAPH ==========\n");
	columns_put_heading(output, task_columns, request->columns, "  ");
	output_text(output, request->columns ? "   TASK NAME\n" : "");
	put_members(&family, &root);
	output_text(output, "\n");
	findings->hides_marks = true;
	statistics_free(&statistics);
	vec_free(&family.indent);
	free(family.members);
}

const struct view task_graph_view = { task_columns, show };

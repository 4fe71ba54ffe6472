/* The call tree for other tools: as folded stacks, in Graphviz's DOT, and as a Mermaid page. */
#include <inttypes.h>

#include "user/base/clock.h"
#include "user/base/text.h"
#include "user/model/stats/call_tree.h"
#include "user/view/export/exports.h"

#define MOST_SAMPLES 1000000

#define MERMAID_ENDING                                                                                 \
	"</div>\n<script src=\"https://cdn.jsdelivr.net/npm/mermaid/dist/mermaid.min.js\"></script>\n" \
	"<script>\nmermaid.initialize({ startOnLoad: true, securityLevel: 'strict', "                  \
	"maxTextSize: 99999999, maxEdges: 99999, flowchart: { useMaxWidth: false } });\n"              \
	"</script>\n</body>\n</html>\n"

struct exporter {
	struct trace *trace;
	struct output *output;
	struct call_tree tree;
	uint64_t sample;
	index_vec path; /* the nodes from below the root to the current one */
	index_vec numbers; /* of those, counted in the order of their visits */
};

/* Builds the tree, and calls `put` for each node with the path set. */
static void export_nodes(struct exporter *exporter, struct findings *findings,
			 void (*put)(struct exporter *, const struct call_node *))
{
	uint32_t root, visits = 0;
	size_t depth = 0;

	findings->lower_bounds =
		call_tree_build(&exporter->tree, NULL, exporter->trace,
				&(struct call_tree_request){ .sample = exporter->sample });
	root = exporter->tree.nodes.items[NO_NODE].first_child;
	for (uint32_t node = root; root && !exporter->output->error &&
				   (node = call_tree_next(&exporter->tree, root, node, &depth));) {
		exporter->path.count = exporter->numbers.count = depth - 1;
		vec_push(&exporter->path, node);
		vec_push(&exporter->numbers, ++visits);
		put(exporter, &exporter->tree.nodes.items[node]);
	}
	findings->is_empty = !root;
	findings->hides_marks = true;
	call_tree_free(&exporter->tree);
	vec_free(&exporter->path);
	vec_free(&exporter->numbers);
}

static void put_name(struct exporter *exporter, enum quoting quoting, const struct call_node *node)
{
	output_quoted_text(exporter->output, quoting,
			   node->parent ? trace_name(exporter->trace, node->function) :
					  text_file_name(trace_program(exporter->trace)));
}

/* As in uftrace, the part of a callee's time that makes no whole sample goes to its caller. */
static void put_stack(struct exporter *exporter, const struct call_node *node)
{
	uint64_t samples = (node->self + node->rounded_off) / exporter->sample;

	if (!samples)
		return;
	vec_each(frame, &exporter->path) {
		put_name(exporter, QUOTE_STACK, &exporter->tree.nodes.items[*frame]);
		output_text(exporter->output, frame == vec_last(&exporter->path) ? " " : ";");
	}
	output_decimal(exporter->output, samples, 0);
	output_text(exporter->output, "\n");
}

static uint64_t choose_sample(const struct trace *trace)
{
	uint64_t elapsed = catalog_number(trace->catalog, PROPERTY_ELAPSED), sample = MICROSECOND;

	while (sample < SECOND && sample * MOST_SAMPLES < elapsed)
		sample *= 10;
	return sample;
}

static void show_stacks(struct trace *trace, const struct view_request *request,
			struct output *output, struct findings *findings)
{
	export_nodes(&(struct exporter){ trace, output,
					 .sample = request->sample ?: choose_sample(trace) },
		     findings, put_stack);
}

/* What follows a count that is only a lower bound. */
static const char *sign_of(struct exporter *exporter, const struct call_node *node)
{
	return losses_of_function(exporter->trace, node->function) ? "+" : "";
}

static void put_dot_edge(struct exporter *exporter, const struct call_node *node)
{
	output_text(exporter->output, "    \"");
	put_name(exporter, QUOTE_DOT, &exporter->tree.nodes.items[node->parent]);
	output_text(exporter->output, "\" -> \"");
	put_name(exporter, QUOTE_DOT, node);
	output_format(exporter->output, "\" [xlabel = \"%" PRIu64 "%s\"]\n", node->calls,
		      sign_of(exporter, node));
}

static void show_dot(struct trace *trace,
		     const struct view_request *request __attribute__((unused)),
		     struct output *output, struct findings *findings)
{
	output_format(output, "# version\":\"uktrace %s\"\n# command_line \"%s\"\n\ndigraph \"",
		      catalog_fact(trace->catalog, "program version") ?: "",
		      catalog_fact(trace->catalog, "cmdline") ?: "");
	output_quoted_text(output, QUOTE_DOT, text_file_name(trace_program(trace)));
	output_text(output, "\" { \n");
	export_nodes(&(struct exporter){ trace, output }, findings, put_dot_edge);
	output_text(output, "}\n");
}

static void put_mermaid_edge(struct exporter *exporter, const struct call_node *node)
{
	size_t depth = exporter->path.count;

	output_format(exporter->output, "  %zu_%u[\"", depth - 1,
		      depth > 1 ? exporter->numbers.items[depth - 2] : 0);
	put_name(exporter, QUOTE_MERMAID, &exporter->tree.nodes.items[node->parent]);
	output_format(exporter->output, "\"] -->|%" PRIu64 "%s| %zu_%u[\"", node->calls,
		      sign_of(exporter, node), depth, *vec_last(&exporter->numbers));
	put_name(exporter, QUOTE_MERMAID, node);
	output_text(exporter->output, "\"];\n");
}

static void show_mermaid(struct trace *trace,
			 const struct view_request *request __attribute__((unused)),
			 struct output *output, struct findings *findings)
{
	output_text(
		output,
		"<html>\n<head><meta charset=\"utf-8\"></head>\n<body>\n<h2>Function Call Graph</h2>\n"
		"<div class=\"mermaid\">\nflowchart TB\n");
	export_nodes(&(struct exporter){ trace, output }, findings, put_mermaid_edge);
	output_text(output, MERMAID_ENDING);
}

const struct view flame_view = { NULL, show_stacks };
const struct view graphviz_view = { NULL, show_dot };
const struct view mermaid_view = { NULL, show_mermaid };

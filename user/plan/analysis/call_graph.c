#include "user/plan/analysis/call_graph.h"

void call_graph_build_blank(const struct module *module, struct call_graph *call_graph)
{
	*call_graph = (struct call_graph){ 0 };
	for (uint32_t i = 0; i <= module->functions.count; i++)
		vec_push(&call_graph->facts, { .owner = i, .next_fragment = NO_FUNCTION });
}

void call_graph_free(struct call_graph *call_graph)
{
	vec_free(&call_graph->facts);
	vec_free(&call_graph->edges);
	vec_free(&call_graph->labels);
	vec_free(&call_graph->data);
}

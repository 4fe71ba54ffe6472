#include <inttypes.h>
#include <sys/param.h>

#include "user/base/text.h"
#include "user/model/losses.h"
#include "user/view/text/call_paths.h"
#include "user/view/text/explanation.h"
#include "user/view/wait_text.h"

static uint64_t time_of_kind(const struct reason *root, enum reason_kind kind)
{
	uint64_t time = 0;

	vec_each(reason, &root->reasons)
		time += (*reason)->kind == kind ? (*reason)->time : 0;
	return time;
}

static void add_split(text_list *lines, const struct reason *root)
{
	uint64_t blocked =
		time_of_kind(root, REASON_BLOCKED) + time_of_kind(root, REASON_SHORT_BLOCKED);
	uint64_t queued =
		time_of_kind(root, REASON_QUEUED) + time_of_kind(root, REASON_SHORT_QUEUED);
	uint64_t unknown = time_of_kind(root, REASON_UNKNOWN);
	char *text = text_format("It was on a CPU for %s, blocked for %s and queued for %s",
				 duration_text(root->time - blocked - queued - unknown).text,
				 duration_text(blocked).text, duration_text(queued).text);

	if (unknown)
		sentence_add(&text, text_format("; the waits of another %s are missing",
						duration_text(unknown).text));
	sentence_add(&text, text_copy(":"));
	screen_add(lines, "", text);
}

/* The node of a stall's innermost frame outside its call. A probed call may lie deeper. */
static uint32_t stall_caller(const struct explanation *explanation)
{
	const struct stack_node *nodes = explanation->stacks->nodes.items;
	const char *name = trace_name(explanation->trace, explanation->call->function);

	for (uint32_t node = explanation->call->stall; node != STACKS_ROOT;
	     node = nodes[node].parent)
		if (!strcmp(trace_name(explanation->trace, nodes[node].function), name))
			return nodes[node].parent;
	return explanation->call->stall;
}

/*
 * A stall's callers, or the nearest named one of an unnamed function; or NULL. A Python function is
 * in no stack.
 */
static char *callers_text(const struct explanation *explanation)
{
	const struct slow_call *call = explanation->call;
	struct position position;

	if (call->stall != STACKS_ROOT && stack_history_spread(explanation->stacks, call->function))
		return call_path_of_callers(explanation->stacks, stall_caller(explanation));
	if (function_is_named(explanation->trace, call->function))
		return NULL;
	position = stack_at_time_at(explanation->stack_at_time, call->task, call->start);
	for (size_t depth = MIN(call->depth, position.depth); depth--;)
		if (function_is_own_and_named(explanation->trace, position.calls[depth].function))
			return call_path_name(explanation->trace, position.calls[depth].function);
	return NULL;
}

/* How the call compares with the others of its function; or NULL. */
static char *rank_text(const struct explanation *explanation, unsigned losses)
{
	const struct slow_call *call = explanation->call;

	if (call->calls < 2)
		return NULL;
	if (call->is_inferred)
		return text_format(", the worst of %" PRIu64 " such stalls", call->calls);
	return text_format(", the %s of %" PRIu64 " %scalls (mean %s)",
			   explanation->is_slowest ? "slowest" : "worst", call->calls,
			   losses ? "recorded " : "",
			   duration_text(call->total / call->calls).text);
}

static char *estimate_text(const struct slow_call *call)
{
	char *text = text_format(" That is estimated from stacks%s.",
				 call->may_be_several ? ", and may be several calls in a row" :
							": no probe timed the call");

	if (call->timed_calls)
		sentence_add(&text,
			     text_format(" Probes timed %" PRIu64 " of its calls, the longest %s.",
					 call->timed_calls,
					 duration_text(call->longest_timed).text));
	return text;
}

void explanation_add_heading(const struct explanation *explanation, text_list *lines)
{
	const struct slow_call *call = explanation->call;
	struct trace *trace = explanation->trace;
	unsigned losses = call->is_inferred ? 0 : losses_of_function(trace, call->function);
	const char *bound = call->is_partial ? "at least " : call->is_inferred ? "about " : "";
	char *text = call_path_name(trace, call->function), *callers = callers_text(explanation);
	struct position position =
		stack_at_time_at(explanation->stack_at_time, call->task, call->start);

	sentence_add(&text,
		     text_format(" %s %s%s in %s [%u]",
				 call->timed_calls ? "was on the stack for" : "took", bound,
				 duration_text(call->end - call->start).text, position.task_name,
				 trace->catalog->tasks.items[call->task].id));
	sentence_add(&text, rank_text(explanation, losses));
	sentence_add(&text, callers ? text_format(", under %s.", callers) : text_copy("."));
	if (call->is_inferred)
		sentence_add(&text, estimate_text(call));
	if (losses)
		sentence_add(&text,
			     text_format(" Its calls are incomplete: %s.", loss_text(losses)));
	screen_add(lines, "", text);
	free(callers);
	if (explanation->knows_waits)
		add_split(lines, explanation->reasons);
}

/* Why the slowest call of a function, or the trace's worst calls, took so long: on one screen. */
#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/text.h"
#include "user/model/lookup/budget_drops.h"
#include "user/view/hints.h"
#include "user/view/text/explanation.h"
#include "user/view/text/overview.h"
#include "user/view/text/views.h"
#include "user/view/wait_text.h"

#define SCREEN_LINES 20 /* the command, a notice and the next prompt take the rest */
#define MOST_SLOW_CALLS 3
#define LEAST_LINES 6
#define MINOR_CALL (10 * MILLISECOND)

/* Drops the slow calls after `index` that its reasons already explain. */
static void drop_causes(slow_call_vec *calls, size_t index, struct reason *reasons)
{
	const struct slow_call *effect = &calls->items[index];
	size_t kept = index + 1;

	for (size_t i = kept; i < calls->count; i++) {
		const struct slow_call *call = &calls->items[i];
		uint64_t half = (call->end - call->start) / 2, middle = call->start + half;

		if (middle < effect->start || middle > effect->end ||
		    reason_time_of_task(reasons, call->task) < half)
			calls->items[kept++] = *call;
	}
	calls->count = kept;
}

static void append_call(char **text, struct trace *trace, const char *before,
			const struct slow_call *call)
{
	sentence_add(text, text_format("%s%.56s (%s)", before, trace_name(trace, call->function),
				       duration_text(call->end - call->start).text));
}

/* Names the slow calls from `first` on, for which there is no room. */
static text_list footer_of(struct trace *trace, const struct slow_calls *slow_calls, size_t first)
{
	char *text = text_copy("");
	text_list lines = { 0 };

	for (size_t i = first; i < slow_calls->calls.count; i++)
		append_call(&text, trace, i == first ? "Also slow: " : ", ",
			    &slow_calls->calls.items[i]);
	if (slow_calls->longest_idle.score)
		append_call(&text, trace,
			    *text ? ". Longer, but taken for idling: " :
				    "Longer, but taken for idling: ",
			    &slow_calls->longest_idle);
	if (*text)
		sentence_add(&text, text_copy(". "));
	if (slow_calls->calls.count && dropped_function(trace->catalog, NULL) &&
	    !catalog_number(trace->catalog, PROPERTY_SAMPLE_PERIOD))
		sentence_add(
			&text,
			text_copy(
				"Functions that the overhead budget dropped count as part of their callers."));
	if (*text)
		vec_push(&lines, text_copy(""));
	screen_add(&lines, "", text);
	return lines;
}

/* Returns false if there is no room for it. */
static bool add_slow_call(struct explanation *explanation, struct slow_calls *slow_calls,
			  size_t index, struct wait_coverage *coverage, text_list *screen)
{
	text_list footer = footer_of(explanation->trace, slow_calls, index + 1);
	size_t taken = screen->count + (index > 0) + footer.count;
	struct reason *reasons;

	text_list_free(&footer);
	if (index && taken + LEAST_LINES > SCREEN_LINES)
		return false;
	if (index)
		vec_push(screen, text_copy(""));
	explanation->call = &slow_calls->calls.items[index];
	explanation->knows_waits = coverage->has_switches;
	explanation->reasons = reasons = critical_path_of(
		explanation->stacks, explanation->stack_at_time, explanation->call, coverage);
	screen_append(screen, explanation_lines(explanation, SCREEN_LINES - taken));
	drop_causes(&slow_calls->calls, index, reasons);
	reason_free(reasons);
	return true;
}

/* A small hiccup says less about a busy program than its samples do. */
static bool is_minor(const struct stack_history *stacks, const struct slow_calls *slow_calls)
{
	return stack_history_has_stacks(stacks) && slow_calls->calls.count &&
	       slow_calls->calls.items[0].score < MINOR_CALL;
}

/* The worst call gets the room that it needs, and the others what is left. */
static void fill_screen(struct explanation *explanation, struct slow_calls *slow_calls,
			struct wait_coverage *coverage, text_list *screen)
{
	size_t most = is_minor(explanation->stacks, slow_calls) ? 1 : MOST_SLOW_CALLS;
	size_t count = 0;

	if (slow_calls->all_idled)
		vec_push(
			screen,
			text_copy(
				"No call lost a millisecond to work, locks or queues. The longest wait:"));
	while (count < MIN(slow_calls->calls.count, most) &&
	       add_slow_call(explanation, slow_calls, count, coverage, screen))
		count++;
	screen_append(screen, footer_of(explanation->trace, slow_calls, count));
}

static void add_overview(const struct wait_sites *sites, struct stack_at_time *stack_at_time,
			 const struct slow_calls *slow_calls, text_list *screen)
{
	text_list lines = { 0 };

	if (!slow_calls->calls.count)
		lines = overview_lines(sites, stack_at_time, SCREEN_LINES);
	else if (is_minor(sites->stacks, slow_calls) && screen->count < SCREEN_LINES)
		lines = overview_busiest(sites, stack_at_time, SCREEN_LINES - screen->count - 1);
	if (screen->count && lines.count)
		vec_push(screen, text_copy(""));
	screen_append(screen, lines);
}

static void show(struct trace *trace, const struct view_request *request, struct output *output,
		 struct findings *findings)
{
	struct stack_history stacks;
	struct wait_sites sites;
	struct explanation explanation = { trace, &stacks, .is_slowest = request->explained };
	struct slow_calls slow_calls = { 0 };
	text_list screen = { 0 };

	stack_history_read(&stacks, trace);
	wait_sites_find(&sites, &stacks);
	if (request->explained)
		findings->failure = slow_calls_find_call(&slow_calls, &sites, request->explained);
	else
		slow_calls_find_worst(&slow_calls, &sites, MOST_SLOW_CALLS);
	wait_coverage_find(&findings->waits, trace);
	findings->waits.has_totals = true;
	explanation.stack_at_time = stack_at_time_create(trace);
	fill_screen(&explanation, &slow_calls, &findings->waits, &screen);
	if (!request->explained)
		add_overview(&sites, explanation.stack_at_time, &slow_calls, &screen);
	vec_each(line, &screen) {
		output_format(output, "%s\n", *line);
		hints_note_shown(findings, trace, *line);
	}
	findings->is_empty = !screen.count;
	findings->hides_marks = findings->knows_coverage = true;
	text_list_free(&screen);
	vec_free(&slow_calls.calls);
	stack_at_time_free(explanation.stack_at_time);
	wait_sites_free(&sites);
	stack_history_free(&stacks);
}

const struct view explain_view = { NULL, show };

/* The keys that work in every pane. */
#include <inttypes.h>

#include "user/base/text.h"
#include "user/model/waits/stack_at_time.h"
#include "user/view/tui/dialogs.h"
#include "user/view/tui/editor.h"
#include "user/view/tui/panes.h"
#include "user/view/tui/screen/curses.h"
#include "user/view/tui/screen/terminal.h"
#include "user/view/wait_text.h"

static void show_graph(struct browser *browser)
{
	browser_show(browser, browser->graph);
}

static void show_report(struct browser *browser)
{
	browser_show(browser, browser->report);
}

static void show_replay(struct browser *browser)
{
	browser_show(browser, browser->replay);
}

static void show_info(struct browser *browser)
{
	browser_show(browser, browser->info);
}

static void show_sessions(struct browser *browser)
{
	browser_show(browser, browser->sessions);
}

static bool show_graph_of(struct browser *browser, uint32_t function)
{
	return graph_pane_focus(browser->focus, function, browser->pane) &&
	       browser_show(browser, browser->focus);
}

static bool show_report_of(struct browser *browser, uint32_t function)
{
	if (!browser_show(browser, browser->report))
		return false;
	report_pane_select(browser->report, function);
	return true;
}

static bool show_call(struct browser *browser, struct call_id call)
{
	if (!replay_pane_go_to_call(browser->replay, call))
		return false;
	browser->pane = browser->replay;
	return true;
}

static bool summarize(struct browser *browser, uint32_t function, struct call_summary *calls)
{
	busy_begin(&browser->busy, "searching", EXTENT_WHOLE);
	*calls = calls_summarize(browser->trace, function);
	if (!busy_end(&browser->busy))
		return false;
	if (!calls->count)
		browser_say(browser, "no call of %s begins in this trace",
			    browser_name(browser, function));
	return calls->count;
}

static bool show_first_call(struct browser *browser, uint32_t function)
{
	struct pane *pane = browser->pane;
	uint64_t time = pane->kind->first_time ? pane->kind->first_time(pane) : 0;
	struct call_summary calls;

	if (time)
		return show_call(browser, (struct call_id){ time, NO_TASK, function });
	return summarize(browser, function, &calls) && show_call(browser, calls.first);
}

static bool show_slowest_call(struct browser *browser, uint32_t function)
{
	struct call_summary calls;

	if (!summarize(browser, function, &calls) || !show_call(browser, calls.slowest))
		return false;
	browser_say(browser, "the slowest of %" PRIu64 " call%s of %s: %s%s", calls.count,
		    text_plural(calls.count), browser_name(browser, function),
		    calls.is_lower_bound ? "at least " : "", duration_text(calls.longest).text);
	return true;
}

static bool edit(struct browser *browser, uint32_t function)
{
	editor_open(browser, function);
	return false;
}

static void go_back(struct browser *browser)
{
	struct visit visit;

	if (!browser->history.count) {
		browser_say(browser, "there is no jump to go back from");
		return;
	}
	visit = *vec_last(&browser->history);
	if (visit.pane->kind->come_back && !visit.pane->kind->come_back(visit.pane, visit))
		return;
	browser->history.count--;
	browser->pane = visit.pane;
}

static void find(struct browser *browser, enum search_direction direction)
{
	if (browser->search)
		pane_find(browser->pane, browser->search, direction);
	else
		browser_say(browser, "there is no search to repeat; / begins one");
}

static void begin_search(struct browser *browser)
{
	char *text = dialog_ask(browser, "Search: ");

	if (!text)
		return;
	free(browser->search);
	browser->search = text;
	find(browser, SEARCH_FROM_HERE);
}

static void end_search(struct browser *browser)
{
	free(browser->search);
	browser->search = NULL;
}

static void find_next(struct browser *browser)
{
	find(browser, SEARCH_NEXT);
}

static void find_previous(struct browser *browser)
{
	find(browser, SEARCH_PREVIOUS);
}

static void choose_fields(struct browser *browser)
{
	struct pane *pane = browser->pane;
	column_set before = pane->columns;

	if (!pane->table) {
		browser_say(browser, "only the graph, the report and the replay have fields");
		return;
	}
	pane->columns = dialog_choose_columns(browser);
	if (pane->columns != before && !pane->kind->load(pane))
		pane->columns = before;
}

static void tell_position(struct browser *browser)
{
	const struct pane *pane = browser->pane;

	browser_say(browser, "row %zu of %zu in memory; top %zu, shifted by %zu",
		    pane->cursor + !!pane->count, pane->count, pane->top + 1, pane->shift);
}

static void redraw(struct browser *browser __attribute__((unused)))
{
	clearok(curscr, TRUE);
}

static void quit(struct browser *browser)
{
	browser->quits = true;
}

static const struct binding {
	int key;
	void (*act)(struct browser *browser);
	/* Or this, on the function at the cursor. Returns whether it has jumped. */
	bool (*act_on)(struct browser *browser, uint32_t function);
} bindings[] = {
	{ 'G', show_graph },
	{ 'R', show_report },
	{ 'T', show_replay },
	{ 'I', show_info },
	{ 'S', show_sessions },
	{ 'g', NULL, show_graph_of },
	{ 'r', NULL, show_report_of },
	{ 't', NULL, show_first_call },
	{ 'm', NULL, show_slowest_call },
	{ 'O', NULL, edit },
	{ 'b', go_back },
	{ KEY_BACKSPACE, go_back },
	{ '/', begin_search },
	{ KEY_ESCAPE, end_search },
	{ '>', find_next },
	{ 'N', find_next },
	{ '<', find_previous },
	{ 'P', find_previous },
	{ 'f', choose_fields },
	{ 'v', tell_position },
	{ CONTROL('L'), redraw },
	{ 'h', dialog_help },
	{ '?', dialog_help },
	{ 'q', quit },
};

static void act_on_function(struct browser *browser, const struct binding *binding)
{
	uint32_t function = pane_function(browser->pane);
	struct visit start = browser_here(browser);

	if (function == NO_FUNCTION)
		browser_say(browser, "%c needs the cursor on a function", binding->key);
	else if (binding->act_on(browser, function))
		browser_remember(browser, start);
}

static void take_common_key(struct browser *browser, int key)
{
	for (const struct binding *binding = bindings; binding < bindings + ARRAY_SIZE(bindings);
	     binding++) {
		if (binding->key != key)
			continue;
		if (binding->act)
			binding->act(browser);
		else
			act_on_function(browser, binding);
		return;
	}
	if (key > ' ' && key <= '~')
		browser_say(browser, "%c does nothing in the %s; h lists the keys", key,
			    browser->pane->kind->name);
}

void browser_take_key(struct browser *browser, int key)
{
	struct pane *pane = browser->pane;

	if (!(pane->count && pane->kind->take_key && pane->kind->take_key(pane, key)) &&
	    !pane_take_key(pane, key))
		take_common_key(browser, key);
	pane = browser->pane;
	pane_show_cursor(pane);
	if (pane->kind->settle && !browser->quits)
		pane->kind->settle(pane);
	if (key != KEY_LEFT && key != KEY_RIGHT)
		pane_follow_indentation(pane);
}

#include "user/view/tui/keys.h"

#include <inttypes.h>

#include "user/base/text.h"
#include "user/view/tui/dialogs.h"
#include "user/view/tui/editor.h"
#include "user/view/tui/panes.h"
#include "user/view/tui/replay_state.h"
#include "user/view/tui/screen/curses.h"
#include "user/view/tui/seek/call_search.h"
#include "user/view/wait_text.h"

bool tui_show(struct tui *tui, enum pane_role role)
{
	struct pane *pane = tui->panes[role];

	if (pane->kind->load && !pane->kind->load(pane))
		return false;
	tui->pane = pane;
	tui->browser.has_pane = true;
	return true;
}

static bool show_graph_of(struct tui *tui, uint32_t function)
{
	return graph_pane_focus(tui->panes[PANE_FOCUS], function, tui->pane,
				tui->panes[PANE_GRAPH]->columns) &&
	       tui_show(tui, PANE_FOCUS);
}

static bool show_report_of(struct tui *tui, uint32_t function)
{
	if (!tui_show(tui, PANE_REPORT))
		return false;
	report_pane_select(tui->panes[PANE_REPORT], function);
	return true;
}

static bool show_call(struct tui *tui, struct call_id call)
{
	if (!replay_pane_go_to_call(tui->panes[PANE_REPLAY], call))
		return false;
	tui->pane = tui->panes[PANE_REPLAY];
	return true;
}

static bool summarize(struct tui *tui, uint32_t function, struct call_summary *calls)
{
	busy_begin(&tui->browser, "searching", EXTENT_WHOLE);
	*calls = calls_summarize(tui->browser.trace, function);
	if (!busy_end(&tui->browser))
		return false;
	if (!calls->count)
		browser_say(&tui->browser, "no call of %s begins in this trace",
			    trace_name(tui->browser.trace, function));
	return calls->count;
}

static bool show_first_call(struct tui *tui, uint32_t function)
{
	struct pane *pane = tui->pane;
	uint64_t time = pane->kind->first_time ? pane->kind->first_time(pane) : 0;
	struct call_summary calls;

	if (time)
		return show_call(tui, (struct call_id){ time, NO_TASK, function });
	return summarize(tui, function, &calls) && show_call(tui, calls.first);
}

static bool show_slowest_call(struct tui *tui, uint32_t function)
{
	struct call_summary calls;

	if (!summarize(tui, function, &calls) || !show_call(tui, calls.slowest))
		return false;
	browser_say(&tui->browser, "the slowest of %" PRIu64 " call%s of %s: %s%s", calls.count,
		    text_plural(calls.count), trace_name(tui->browser.trace, function),
		    calls.is_lower_bound ? "at least " : "", duration_text(calls.longest).text);
	return true;
}

static void go_back(struct tui *tui)
{
	struct visit visit;

	if (!tui->history.count) {
		browser_say(&tui->browser, "there is no jump to go back from");
		return;
	}
	visit = *vec_last(&tui->history);
	if (visit.pane->kind->come_back && !visit.pane->kind->come_back(visit.pane, visit))
		return;
	tui->history.count--;
	tui->pane = visit.pane;
}

static void find(struct tui *tui, enum search_direction direction)
{
	if (tui->browser.search)
		pane_find(tui->pane, tui->browser.search, direction);
	else
		browser_say(&tui->browser, "there is no search to repeat; / begins one");
}

static void set_search(struct tui *tui, char *text)
{
	free(tui->browser.search);
	tui->browser.search = text;
}

static void begin_search(struct tui *tui)
{
	char *text = dialog_ask(tui->pane, "Search: ");

	if (!text)
		return;
	set_search(tui, text);
	find(tui, SEARCH_FROM_HERE);
}

static void choose_fields(struct tui *tui)
{
	struct pane *pane = tui->pane;
	column_set before = pane->columns;

	if (!pane->table) {
		browser_say(&tui->browser, "only the graph, the report and the replay have fields");
		return;
	}
	pane->columns = dialog_choose_columns(tui->pane);
	if (pane->columns != before && !pane->kind->load(pane))
		pane->columns = before;
}

static void tell_position(struct tui *tui)
{
	const struct pane *pane = tui->pane;

	browser_say(&tui->browser, "row %zu of %zu in memory; top %zu, shifted by %zu",
		    pane->cursor + !!pane->count, pane->count, pane->top + 1, pane->shift);
}

/* Returns whether it has jumped. */
static bool act_on_function(struct tui *tui, int key)
{
	uint32_t function = pane_function(tui->pane);

	if (function == NO_FUNCTION)
		browser_say(&tui->browser, "%c needs the cursor on a function", key);
	else if (key == 'g')
		return show_graph_of(tui, function);
	else if (key == 'r')
		return show_report_of(tui, function);
	else if (key == 't')
		return show_first_call(tui, function);
	else if (key == 'm')
		return show_slowest_call(tui, function);
	else
		editor_open(&tui->browser, function);
	return false;
}

static bool is_one_of(int key, const char *keys)
{
	return key > 0 && key <= '~' && strchr(keys, key);
}

/* Returns whether it has jumped. */
static bool take_common_key(struct tui *tui, int key)
{
	static const enum pane_role roles[] = { ['G'] = PANE_GRAPH,
						['R'] = PANE_REPORT,
						['T'] = PANE_REPLAY,
						['I'] = PANE_INFO,
						['S'] = PANE_SESSIONS };

	if (is_one_of(key, "Ttm") && tui->browser.trace->sampled) {
		browser_say(&tui->browser,
			    "samples are no calls, so there is no replay; leave out --samples");
		return false;
	}
	if (is_one_of(key, "grtmO"))
		return act_on_function(tui, key);
	if (is_one_of(key, "GRTIS"))
		tui_show(tui, roles[key]);
	else if (key == 'b' || key == KEY_BACKSPACE)
		go_back(tui);
	else if (key == '/')
		begin_search(tui);
	else if (key == KEY_ESCAPE)
		set_search(tui, NULL);
	else if (is_one_of(key, ">N<P"))
		find(tui, is_one_of(key, ">N") ? SEARCH_NEXT : SEARCH_PREVIOUS);
	else if (key == 'f')
		choose_fields(tui);
	else if (key == 'v')
		tell_position(tui);
	else if (key == CONTROL('L'))
		clearok(curscr, TRUE);
	else if (is_one_of(key, "h?"))
		dialog_help(tui->pane);
	else if (key == 'q')
		tui->browser.quits = true;
	else if (key > ' ' && key <= '~')
		browser_say(&tui->browser, "%c does nothing in the %s; h lists the keys", key,
			    tui->pane->kind->name);
	return false;
}

void tui_take_key(struct tui *tui, int typed)
{
	struct pane *pane = tui->pane;
	struct visit start = pane->kind->here ? pane->kind->here(pane) : (struct visit){ pane };
	int key = pane->count && pane->kind->take_key ? pane->kind->take_key(pane, typed) : typed;

	if (key != NO_KEY && !pane_take_key(pane, key))
		pane->has_jumped = take_common_key(tui, key);
	if (pane->has_jumped)
		vec_push(&tui->history, start);
	pane->has_jumped = false;
	pane = tui->pane;
	pane_show_cursor(pane);
	if (pane->kind->settle && !tui->browser.quits)
		pane->kind->settle(pane);
	if (key != KEY_LEFT && key != KEY_RIGHT)
		pane_follow_indentation(pane);
}

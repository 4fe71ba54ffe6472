#include "user/view/tui/tui.h"

#include <sys/param.h>

#include "user/base/progress.h"
#include "user/base/text.h"
#include "user/view/hints.h"
#include "user/view/text/views.h"
#include "user/view/tui/keys.h"
#include "user/view/tui/panes.h"
#include "user/view/tui/screen/curses.h"
#include "user/view/tui/screen/paint.h"
#include "user/view/warnings.h"

static void put_source(struct pane *pane, struct output *output)
{
	struct browser *browser = pane->browser;
	uint32_t function = pane_function(pane);
	struct detail source = { NULL };

	if (function != NO_FUNCTION)
		source = details_find(browser->trace->details, function, DETAIL_SOURCE);
	if (source.text)
		output_format(output, "%s [line:%u]", source.text, source.number);
	else
		output_format(output, "%s; h for help", browser->trace->name);
}

static char *status_of(struct pane *pane)
{
	struct browser *browser = pane->browser;
	struct output *output = browser->text;
	uint32_t hidden = pane_hides_names(pane) ? pane_function(pane) : NO_FUNCTION;

	output_format(output, "uktrace %s: ", pane->kind->name);
	if (!pane->count && pane->table)
		output_text(output, "nothing to show; I says why");
	else if (hidden != NO_FUNCTION)
		output_format(output, "%s; Right scrolls to the names",
			      trace_name(browser->trace, hidden));
	else if (!pane->kind->put_status || !pane->kind->put_status(pane, output))
		put_source(pane, output);
	return text_copy(output_take(browser->text, NULL));
}

static void draw_status(struct pane *pane, size_t warnings)
{
	struct browser *browser = pane->browser;
	char *left = status_of(pane);

	if (warnings)
		output_format(browser->text, "[%zu warning%s: I] ", warnings,
			      text_plural(warnings));
	if (browser->trace->sampled)
		output_text(browser->text, "[samples] ");
	if (browser->trace->net)
		output_text(browser->text, "[net] ");
	if (pane->kind->put_position && pane->count)
		pane->kind->put_position(pane, browser->text);
	else if (pane->count)
		output_format(browser->text, "%3zu%%",
			      100 * pane->cursor / MAX(pane->count - 1, 1));
	browser_draw_status(left, output_take(browser->text, NULL));
	free(left);
}

/* The rows go out first, since the status may have to read a program's debug information. */
static void draw(struct pane *pane)
{
	text_list warnings = { 0 };

	warnings_gather(&warnings, pane->browser->trace, pane->browser->findings);
	pane_show_cursor(pane);
	pane_draw(pane);
	refresh();
	if (paint_rows() > 1 && pane->browser->message)
		browser_draw_status(pane->browser->message, "");
	else if (paint_rows() > 1)
		draw_status(pane, warnings.count);
	text_list_free(&warnings);
	refresh();
}

static void run(struct tui *tui)
{
	struct browser *browser = &tui->browser;

	while (!browser->quits) {
		int key;

		draw(tui->pane);
		key = browser_key(browser);
		if (key != KEY_RESIZE) {
			free(browser->message);
			browser->message = NULL;
		}
		tui_take_key(tui, key);
	}
}

static column_set default_columns(const struct view *view)
{
	column_set columns;

	columns_parse(view->columns, NULL, &columns);
	return columns;
}

static void open_panes(struct tui *tui, enum pane_role first)
{
	struct browser *browser = &tui->browser;
	column_set chosen = browser->request->columns;
	bool of_samples = browser->trace->sampled;
	struct pane **panes = tui->panes;

	panes[PANE_GRAPH] = graph_pane_create(
		browser,
		first == PANE_GRAPH ? chosen : default_columns(graph_view_for(of_samples)));
	panes[PANE_FOCUS] = graph_pane_create(browser, 0);
	panes[PANE_REPORT] = report_pane_create(
		browser,
		first == PANE_REPORT ? chosen : default_columns(table_view_for(of_samples)));
	panes[PANE_REPLAY] = replay_pane_create(browser, default_columns(&replay_view));
	panes[PANE_INFO] = info_pane_create(browser);
	panes[PANE_SESSIONS] = sessions_pane_create(browser, panes[PANE_GRAPH]);
	if (!tui_show(tui, first) || graph_pane_sessions(panes[PANE_GRAPH])->count > 1)
		tui_show(tui, PANE_SESSIONS);
	if (!browser->message)
		browser->message = of_samples && tui->pane->count ?
					   text_copy(SAMPLES_WARNING) :
					   hints_point_to_samples(browser->trace, browser->request);
}

static void tui_free(struct tui *tui)
{
	for (size_t i = 0; i < PANES; i++)
		pane_free(tui->panes[i]);
	vec_free(&tui->history);
	vec_free(&tui->browser.typed);
	output_close(tui->browser.text);
	free(tui->browser.search);
	free(tui->browser.message);
}

static void show(struct trace *trace, const struct view_request *request, struct output *output,
		 struct findings *findings)
{
	struct tui tui = { { trace, request, findings } };

	findings->failure = terminal_open(output->colored);
	if (findings->failure)
		return;
	findings->hides_marks = true;
	tui.browser.text = output_open_memory();
	tui.browser.text->colored = output->colored;
	progress_watch((struct progress_watcher){ busy_advance, &tui.browser });
	open_panes(&tui, request->begins_with_report ? PANE_REPORT : PANE_GRAPH);
	run(&tui);
	terminal_close();
	progress_watch((struct progress_watcher){ NULL });
	tui_free(&tui);
}

const struct view tui_view = { NULL, show };

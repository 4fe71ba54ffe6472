#include "user/view/tui/browser.h"

#include <stdarg.h>
#include <sys/param.h>

#include "user/base/text.h"
#include "user/view/tui/panes.h"
#include "user/view/tui/screen/curses.h"
#include "user/view/tui/screen/paint.h"
#include "user/view/tui/screen/terminal.h"
#include "user/view/tui/tui.h"
#include "user/view/warnings.h"

#define LONGEST_MESSAGE 1024

void browser_say(struct browser *browser, const char *format, ...)
{
	char text[LONGEST_MESSAGE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	free(browser->message);
	browser->message = text_copy(text);
}

char *browser_take_text(struct browser *browser)
{
	size_t size;

	return (char *)output_take(browser->text, &size);
}

const char *browser_name(struct browser *browser, uint32_t function)
{
	return function_names_get(&browser->trace->names, function)->text;
}

bool browser_show(struct browser *browser, struct pane *pane)
{
	if (pane->kind->load && !pane->kind->load(pane))
		return false;
	browser->pane = pane;
	return true;
}

struct visit browser_here(struct browser *browser)
{
	struct pane *pane = browser->pane;

	return pane->kind->here ? pane->kind->here(pane) : (struct visit){ pane };
}

void browser_remember(struct browser *browser, struct visit visit)
{
	vec_push(&browser->history, visit);
}

int browser_key(struct browser *browser)
{
	int key = busy_take_typed(&browser->busy);

	if (key == NO_KEY)
		key = terminal_key(true);
	browser->quits |= key == KEY_HANGUP;
	return key;
}

void browser_draw_status(const char *left, const char *right)
{
	int width = (int)paint_width(right) + 1, room = paint_columns() - width;
	struct brush brush = { paint_rows() - 1, 0, paint_columns(), PAINT_TITLE };

	paint(brush, left);
	if (*right && room >= 2 * width) {
		paint((struct brush){ brush.row, room, 1, PAINT_TITLE }, "");
		paint((struct brush){ brush.row, room + 1, width, PAINT_TITLE }, right);
	}
}

static void put_source(struct browser *browser, struct output *output)
{
	uint32_t function = pane_function(browser->pane);
	struct detail source = { NULL };

	if (function != NO_FUNCTION)
		source = details_find(browser->trace->details, function, DETAIL_SOURCE);
	if (source.text)
		output_format(output, "%s [line:%u]", source.text, source.number);
	else
		output_format(output, "%s; h for help", browser->trace->name);
}

static char *status_of(struct browser *browser)
{
	struct pane *pane = browser->pane;
	struct output *output = browser->text;
	uint32_t hidden = pane_hides_names(pane) ? pane_function(pane) : NO_FUNCTION;

	output_format(output, "uktrace %s: ", pane->kind->name);
	if (!pane->count && pane->table)
		output_text(output, "nothing to show; I says why");
	else if (hidden != NO_FUNCTION)
		output_format(output, "%s; Right scrolls to the names",
			      browser_name(browser, hidden));
	else if (!pane->kind->put_status || !pane->kind->put_status(pane, output))
		put_source(browser, output);
	return text_copy(browser_take_text(browser));
}

static void draw_status(struct browser *browser)
{
	struct pane *pane = browser->pane;
	char *left = status_of(browser);

	if (browser->warnings)
		output_format(browser->text, "[%zu warning%s: I] ", browser->warnings,
			      text_plural(browser->warnings));
	if (browser->trace->net)
		output_text(browser->text, "[net] ");
	if (pane->kind->put_position && pane->count)
		pane->kind->put_position(pane, browser->text);
	else if (pane->count)
		output_format(browser->text, "%3zu%%",
			      100 * pane->cursor / MAX(pane->count - 1, 1));
	browser_draw_status(left, browser_take_text(browser));
	free(left);
}

/* The rows go out first, since the status may have to read a program's debug information. */
void browser_draw(struct browser *browser)
{
	pane_show_cursor(browser->pane);
	pane_draw(browser->pane);
	refresh();
	if (paint_rows() > 1 && browser->message)
		browser_draw_status(browser->message, "");
	else if (paint_rows() > 1)
		draw_status(browser);
}

static void count_warnings(struct browser *browser)
{
	warning_list warnings = { 0 };

	warnings_gather(&warnings, browser->trace, browser->findings);
	browser->warnings = warnings.count;
	warnings_free(&warnings);
}

static void run(struct browser *browser)
{
	while (!browser->quits) {
		int key;

		count_warnings(browser);
		browser_draw(browser);
		refresh();
		key = browser_key(browser);
		if (key != KEY_RESIZE) {
			free(browser->message);
			browser->message = NULL;
		}
		browser_take_key(browser, key);
	}
}

static column_set default_columns(const struct view *view)
{
	column_set columns;

	columns_parse(view->columns, NULL, &columns);
	return columns;
}

static void open_panes(struct browser *browser, bool begins_with_report)
{
	column_set chosen = browser->request->columns;

	browser->graph = graph_pane_create(
		browser, begins_with_report ? default_columns(&graph_view) : chosen);
	browser->focus = graph_pane_create(browser, 0);
	browser->report = report_pane_create(
		browser, begins_with_report ? chosen : default_columns(&report_view));
	browser->replay = replay_pane_create(browser, default_columns(&replay_view));
	browser->info = info_pane_create(browser);
	browser->sessions = sessions_pane_create(browser);
	if (!browser_show(browser, begins_with_report ? browser->report : browser->graph) ||
	    graph_pane_sessions(browser->graph)->count > 1)
		browser_show(browser, browser->sessions);
}

static void free_browser(struct browser *browser)
{
	struct pane *panes[] = { browser->graph,  browser->focus, browser->report,
				 browser->replay, browser->info,  browser->sessions };

	for (size_t i = 0; i < ARRAY_SIZE(panes); i++)
		pane_free(panes[i]);
	busy_free(&browser->busy);
	vec_free(&browser->history);
	output_close(browser->text);
	free(browser->search);
	free(browser->message);
}

static void browse(struct browser *browser, bool is_colored, bool begins_with_report)
{
	browser->findings->failure = terminal_open(is_colored);
	if (browser->findings->failure)
		return;
	browser->findings->hides_marks = true;
	browser->text = output_open_memory();
	browser->text->colored = is_colored;
	busy_init(&browser->busy, browser);
	open_panes(browser, begins_with_report);
	run(browser);
	terminal_close();
	free_browser(browser);
}

static void show_graph(struct trace *trace, const struct view_request *request,
		       struct output *output, struct findings *findings)
{
	browse(&(struct browser){ trace, request, findings }, output->colored, false);
}

static void show_report(struct trace *trace, const struct view_request *request,
			struct output *output, struct findings *findings)
{
	browse(&(struct browser){ trace, request, findings }, output->colored, true);
}

const struct view tui_view = { NULL, show_graph };
const struct view tui_report_view = { NULL, show_report };

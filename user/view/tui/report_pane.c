#include "user/view/text/report.h"
#include "user/view/text/views.h"
#include "user/view/tui/panes.h"

struct report_pane {
	struct pane pane;
	struct figure_table table;
	struct row_order order;
	column_set known; /* the columns whose figures have been gathered */
};

static uint32_t function(struct pane *pane)
{
	return ((struct report_pane *)pane)->table.rows.items[pane->cursor].function;
}

static bool load(struct pane *pane)
{
	struct report_pane *report = (struct report_pane *)pane;
	struct browser *browser = pane->browser;
	struct view_request request = *browser->request;
	uint32_t current = pane->cursor ? function(pane) : NO_FUNCTION;
	struct findings findings = { 0 };
	struct figure_table table;

	if (report->table.columns && !(pane->columns & ~report->known))
		return true;
	request.columns = pane->columns | report->known;
	busy_begin(browser, "reading", EXTENT_WHOLE);
	table = report_tabulate(browser->trace, &request, &findings);
	if (!busy_end(browser)) {
		figure_table_free(&table);
		return false;
	}
	figure_table_free(&report->table);
	report->table = table;
	pane->columns = report_columns_to_show(pane->columns, &findings);
	report->known = request.columns | pane->columns;
	*browser->findings = findings;
	pane->count = table.rows.count;
	figure_table_sort(&report->table, &report->order);
	if (current != NO_FUNCTION)
		report_pane_select(pane, current);
	return true;
}

void report_pane_select(struct pane *pane, uint32_t wanted)
{
	struct report_pane *report = (struct report_pane *)pane;
	const char *name = trace_name(pane->browser->trace, wanted);

	for (size_t row = 0; row < pane->count; row++) {
		if (!strcmp(report->table.rows.items[row].name, name)) {
			pane_jump(pane, row);
			return;
		}
	}
	browser_say(pane->browser, "the filters leave %s out of the report", name);
}

static void put_title(struct pane *pane, struct output *output)
{
	unsigned key = ((struct report_pane *)pane)->order.keys[0];

	pane_put_titles(pane, output, "  ", key);
	output_text(output, key == BY_NAME ? " *\tFUNCTION" : "  \tFUNCTION");
}

static void put_row(struct pane *pane, size_t number, struct output *output)
{
	const struct figure_row *row = &((struct report_pane *)pane)->table.rows.items[number];

	columns_put_figures(output, pane->table, pane->columns, row->figures);
	output_text(output, "  ");
	figure_row_put_name(output, row, 0);
}

/* The name comes after the last column. */
static void sort_by_next(struct report_pane *report)
{
	unsigned key = report->order.keys[0];
	column_set later = report->pane.columns & (key == BY_NAME ? ~0U : ~1U << key);

	report->order = (struct row_order){ { later ? __builtin_ctz(later) : BY_NAME }, 1 };
	figure_table_sort(&report->table, &report->order);
	report->pane.cursor = 0;
}

static int take_key(struct pane *pane, int key)
{
	if (key != 's')
		return key == '\n' ? 'g' : key;
	sort_by_next((struct report_pane *)pane);
	return NO_KEY;
}

static const char *name_of(struct pane *pane, size_t row)
{
	return ((struct report_pane *)pane)->table.rows.items[row].name;
}

static void release(struct pane *pane)
{
	figure_table_free(&((struct report_pane *)pane)->table);
}

static const struct pane_kind report_kind = {
	"report",
	put_title,
	put_row,
	release,
	.load = load,
	.take_key = take_key,
	.search_text = name_of,
	.function = function,
};

struct pane *report_pane_create(struct browser *browser, column_set columns)
{
	struct report_pane *report = allocate(struct report_pane);

	report->pane = (struct pane){ &report_kind, browser,
				      table_view_for(browser->trace->sampled)->columns, columns };
	report->order = browser->request->order;
	return &report->pane;
}

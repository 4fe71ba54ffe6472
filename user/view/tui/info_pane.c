/* What `info` prints, below the warnings that other commands give on stderr. */
#include "user/base/text.h"
#include "user/view/hints.h"
#include "user/view/output/screen_lines.h"
#include "user/view/text/views.h"
#include "user/view/tui/panes.h"

struct info_pane {
	struct pane pane;
	text_list lines;
};

static void add_warnings(text_list *lines, const struct browser *browser)
{
	text_list warnings = { 0 };

	hints_gather_with_warnings(&warnings, browser->trace, browser->request, browser->findings);
	warnings_add_kind(&warnings, browser->trace);
	if (warnings.count) {
		vec_push(lines, text_copy("# warnings"));
		vec_push(lines, text_copy("# ========"));
		vec_each(warning, &warnings)
			screen_add(lines, "! ", text_copy(*warning));
		vec_push(lines, text_copy("#"));
	}
	text_list_free(&warnings);
}

static void release(struct pane *pane)
{
	text_list_free(&((struct info_pane *)pane)->lines);
}

static bool load(struct pane *pane)
{
	text_list *lines = &((struct info_pane *)pane)->lines;
	struct browser *browser = pane->browser;
	char *text;

	busy_begin(browser, "reading", EXTENT_PART);
	info_view.show(browser->trace->sampled ?: browser->trace, browser->request, browser->text,
		       browser->findings);
	text = output_take(browser->text, NULL);
	if (!busy_end(browser))
		return false;
	release(pane);
	add_warnings(lines, browser);
	for (char *line; (line = strsep(&text, "\n"));)
		if (*line)
			vec_push(lines, text_copy(line));
	pane->count = lines->count;
	pane->cursor = pane->top = 0;
	return true;
}

static void put_title(struct pane *pane __attribute__((unused)), struct output *output)
{
	output_text(output, "uktrace info");
}

static void put_row(struct pane *pane, size_t row, struct output *output)
{
	output_text(output, ((struct info_pane *)pane)->lines.items[row]);
}

static const struct pane_kind info_kind = { "info", put_title, put_row, release, .load = load };

struct pane *info_pane_create(struct browser *browser)
{
	struct info_pane *info = allocate(struct info_pane);

	info->pane = (struct pane){ &info_kind, browser };
	return &info->pane;
}

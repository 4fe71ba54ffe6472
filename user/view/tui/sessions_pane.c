/* The programs that were run, each with a graph of its own, and then the other panes. */
#include <inttypes.h>
#include <sys/param.h>

#include "user/base/text.h"
#include "user/model/lookup/images.h"
#include "user/view/tui/panes.h"

static const struct {
	char key;
	const char *text;
} others[] = {
	{ 'R', "Report functions" },
	{ 'T', "replay the Trace" },
	{ 'I', "uktrace Info" },
	{ 'h', "Help message" },
	{ 'q', "quit" },
};

struct sessions_pane {
	struct pane pane;
	struct pane *graph;
};

static struct pane *graph_of(const struct pane *pane)
{
	return ((const struct sessions_pane *)pane)->graph;
}

static const index_vec *sessions_of(const struct pane *pane)
{
	return graph_pane_sessions(graph_of(pane));
}

/* Until the graph has been read, one row stands for all of its sessions. */
static size_t graph_rows(const struct pane *pane)
{
	return MAX(sessions_of(pane)->count, 1);
}

static bool load(struct pane *pane)
{
	pane->count = graph_rows(pane) + ARRAY_SIZE(others);
	return true;
}

static void put_title(struct pane *pane __attribute__((unused)), struct output *output)
{
	output_text(output, "Key uktrace command");
}

static void put_row(struct pane *pane, size_t row, struct output *output)
{
	const index_vec *sessions = sessions_of(pane);

	if (row >= graph_rows(pane))
		output_format(output, " %c  %s", others[row - graph_rows(pane)].key,
			      others[row - graph_rows(pane)].text);
	else if (!sessions->count)
		output_text(output, " G  call Graph");
	else
		output_format(output, " %c  call Graph for session #%zu: %s",
			      sessions->items[row] == graph_pane_session(graph_of(pane)) ? 'G' :
											   ' ',
			      row + 1,
			      text_file_name(trace_image_program(pane->browser->trace,
								 sessions->items[row])));
}

static int take_key(struct pane *pane, int key)
{
	size_t row = pane->cursor;

	if (key != '\n')
		return key;
	if (row < sessions_of(pane)->count)
		graph_pane_choose(graph_of(pane), row);
	return row < graph_rows(pane) ? 'G' : others[row - graph_rows(pane)].key;
}

static bool put_status(struct pane *pane, struct output *output)
{
	const struct trace *trace = pane->browser->trace;
	uint32_t image;

	if (pane->cursor >= sessions_of(pane)->count)
		return false;
	image = sessions_of(pane)->items[pane->cursor];
	output_format(output, "%016" PRIx64 " (%s)", trace_image_session(trace, image),
		      trace_image_program(trace, image));
	if (image != NO_IMAGE)
		output_format(output, ", process %u", trace->catalog->images.items[image].process);
	return true;
}

static const struct pane_kind sessions_kind = {
	"session list",		  put_title, put_row, .load = load, .take_key = take_key,
	.put_status = put_status,
};

struct pane *sessions_pane_create(struct browser *browser, struct pane *graph)
{
	struct sessions_pane sessions = { { &sessions_kind, browser }, graph };

	return duplicate(&sessions, sizeof(sessions));
}

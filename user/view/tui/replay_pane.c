/* The pane that shows the lines of `replay`. */
#include <sys/param.h>

#include "user/view/text/views.h"
#include "user/view/tui/panes.h"
#include "user/view/tui/replay_keys.h"
#include "user/view/tui/screen/paint.h"
#include "user/view/tui/seek/call_search.h"
#include "user/view/wait_text.h"

#define INDENT 2

static struct visit here(struct pane *pane)
{
	const struct replay_pane *replay = (struct replay_pane *)pane;
	struct line_key at = pane->count ? replay_pane_line(replay)->at : (struct line_key){ 0 };

	return (struct visit){ pane, .replay = { at.time, at.rank, replay->only_task } };
}

static bool come_back(struct pane *pane, struct visit visit)
{
	return replay_pane_move((struct replay_pane *)pane,
				(struct line_key){ visit.replay.time, visit.replay.rank },
				visit.replay.only_task);
}

static bool load(struct pane *pane)
{
	return come_back(pane, here(pane));
}

static void settle(struct pane *pane)
{
	const struct replay_window *window = &((struct replay_pane *)pane)->window;

	if (pane->count &&
	    ((!window->has_first && pane->cursor < replay_pane_margin()) ||
	     (!window->has_last && pane->count - pane->cursor < replay_pane_margin())))
		load(pane);
}

static void put_title(struct pane *pane, struct output *output)
{
	const struct replay_pane *replay = (struct replay_pane *)pane;

	pane_put_titles(pane, output, " ", UINT32_MAX);
	output_text(output, pane->columns ? " |\t FUNCTION" : "\t FUNCTION");
	if (replay->only_task != NO_TASK)
		output_format(output, ": only task %u",
			      pane->browser->trace->catalog->tasks.items[replay->only_task].id);
}

/* The sign of a fold takes the place of the blank before the call. */
static void put_row(struct pane *pane, size_t row, struct output *output)
{
	const struct scanned_line *line = &((struct replay_pane *)pane)->window.lines.items[row];
	const char *tab = strchr(line->text, '\t');
	size_t before = tab ? tab - line->text : 0;
	bool has_sign = line->is_folded && !line->is_exit && tab;

	output_text(output, pane->columns ? "" : " ");
	output_bytes(output, line->text, before - (has_sign && before));
	if (tab)
		output_spaces(output, INDENT * line->depth);
	if (has_sign)
		output_text(output, paint_has_unicode() ? "▶" : ">");
	output_text(output, tab ? tab + 1 : line->text);
}

static void find(struct pane *pane, const char *text, enum search_direction direction)
{
	struct replay_pane *replay = (struct replay_pane *)pane;
	struct line_scan scan = replay_pane_scan(replay, &replay->map);
	struct visit start = here(pane);
	struct line_key at = { start.replay.time, start.replay.rank + (direction == SEARCH_NEXT) };
	struct scanned_line line;
	bool is_found;

	scan.folds = NULL;
	scan.is_colored = false;
	busy_begin(pane->browser, "searching", EXTENT_PART);
	is_found = replay_search(&scan, text, at, direction != SEARCH_PREVIOUS, &line);
	if (!busy_end(pane->browser))
		return;
	if (is_found)
		replay_pane_jump(replay, line.at, line.call.task);
	else
		browser_say(pane->browser, "no %s line has \"%s\"",
			    direction == SEARCH_PREVIOUS ? "earlier" : "later", text);
}

static uint32_t function(struct pane *pane)
{
	return replay_pane_line((struct replay_pane *)pane)->call.function;
}

static size_t indentation(struct pane *pane)
{
	return 1 + INDENT * replay_pane_line((struct replay_pane *)pane)->depth;
}

static bool put_status(struct pane *pane, struct output *output)
{
	struct replay_pane *replay = (struct replay_pane *)pane;
	struct call_id call = replay_pane_line(replay)->call;
	struct trace *trace = pane->browser->trace;
	struct wait wait;

	if (!trace_is_wait(trace, call.function) ||
	    !calls_find_wait(trace, call.task, call.time, &wait) || !wait.has_details)
		return false;
	output_wait_summary(output, replay->stack_at_time, &wait);
	return true;
}

/* The percentage is of the time, since the lines have never been counted. */
static void put_position(struct pane *pane, struct output *output)
{
	const struct replay_pane *replay = (struct replay_pane *)pane;
	const struct trace *trace = pane->browser->trace;
	const address_vec *chunk_ends = &replay->map.chunk_ends;
	uint64_t time = replay_pane_line(replay)->at.time;
	uint64_t start = MAX(trace->origin, trace->start);
	uint64_t end = MIN(chunk_ends->count ? *vec_last(chunk_ends) : 0, trace->stop);
	double share =
		time > start && end > start ? (double)(time - start) / (double)(end - start) : 0;

	if (replay->window.has_last && pane->cursor + 1 == pane->count)
		share = 1;
	output_format(output, "at %s %3u%%", duration_text(time - MIN(time, trace->origin)).text,
		      (unsigned)(100 * MIN(share, 1)));
}

static void release(struct pane *pane)
{
	struct replay_pane *replay = (struct replay_pane *)pane;

	replay_window_free(&replay->window);
	chunk_map_free(&replay->map);
	folds_clear(&replay->folds);
	stack_at_time_free(replay->stack_at_time);
}

static const struct pane_kind replay_kind = {
	"replay",
	put_title,
	put_row,
	release,
	.load = load,
	.take_key = replay_pane_take_key,
	.find = find,
	.settle = settle,
	.here = here,
	.come_back = come_back,
	.function = function,
	.indentation = indentation,
	.put_status = put_status,
	.put_position = put_position,
};

struct pane *replay_pane_create(struct browser *browser, column_set columns)
{
	struct replay_pane *replay = allocate(struct replay_pane);

	replay->pane = (struct pane){ &replay_kind, browser, replay_view.columns, columns };
	replay->request = *browser->request;
	replay->only_task = NO_TASK;
	return &replay->pane;
}

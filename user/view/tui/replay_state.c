#include "user/view/tui/replay_state.h"

#include <sys/param.h>

#define LEAST_MARGIN 256

size_t replay_pane_margin(void)
{
	return MAX(2 * pane_height(), LEAST_MARGIN);
}

struct line_scan replay_pane_scan(struct replay_pane *replay, const struct chunk_map *map)
{
	replay->request.columns = replay->pane.columns;
	return (struct line_scan){ map, &replay->folds, &replay->request,
				   replay->pane.browser->text->colored };
}

bool replay_pane_move(struct replay_pane *replay, struct line_key at, uint32_t only_task)
{
	struct pane *pane = &replay->pane;
	struct browser *browser = pane->browser;
	struct chunk_map map = chunk_map_make(browser->trace, only_task);
	size_t row_on_screen = pane->cursor - MIN(pane->top, pane->cursor);
	struct replay_window window;
	struct line_scan scan;

	busy_begin(browser, "reading", EXTENT_PART);
	replay->stack_at_time = replay->stack_at_time ?: stack_at_time_create(browser->trace);
	scan = replay_pane_scan(replay, &map);
	window = replay_window_load(&scan, at, 4 * replay_pane_margin());
	if (!busy_end(browser)) {
		replay_window_free(&window);
		chunk_map_free(&map);
		return false;
	}
	replay_window_free(&replay->window);
	chunk_map_free(&replay->map);
	replay->window = window;
	replay->map = map;
	replay->only_task = only_task;
	if (scan.findings.waits.is_needed)
		browser->findings->waits = scan.findings.waits;
	pane->count = window.lines.count;
	pane->cursor = window.middle;
	pane->top = pane->cursor - MIN(row_on_screen, pane->cursor);
	return true;
}

static void unfold_at(struct replay_pane *replay, uint32_t task, uint64_t time)
{
	struct position position = stack_at_time_at(replay->stack_at_time, task, time);
	bool may_be_folded = false; /* by a caller */

	for (size_t i = 0; i < position.depth; i++) {
		struct call_id call = { position.calls[i].start, task, position.calls[i].function };
		enum fold fold = folds_get(&replay->folds, call);

		if (fold == FOLD_CALL || may_be_folded)
			folds_set(&replay->folds, call, FOLD_NOTHING);
		may_be_folded |= fold == FOLD_CALLEES;
	}
}

bool replay_pane_jump(struct replay_pane *replay, struct line_key at, uint32_t task)
{
	if (task == NO_TASK) {
		folds_clear(&replay->folds);
	} else if (replay->folds.count) {
		unfold_at(replay, task, at.time - !!at.time);
		unfold_at(replay, task, at.time);
	}
	if (!replay_pane_move(replay, at, replay->only_task == NO_TASK ? NO_TASK : task))
		return false;
	pane_center(&replay->pane);
	return true;
}

/* Several lines may have the call's time. */
bool replay_pane_go_to_call(struct pane *pane, struct call_id call)
{
	struct replay_pane *replay = (struct replay_pane *)pane;
	const char *name = trace_name(pane->browser->trace, call.function);

	if (!replay_pane_jump(replay, (struct line_key){ call.time }, call.task))
		return false;
	for (size_t row = pane->cursor; row < pane->count; row++) {
		const struct scanned_line *line = &replay->window.lines.items[row];

		if (line->at.time != call.time)
			break;
		if (line->is_exit || line->call.function == NO_FUNCTION ||
		    (call.task != NO_TASK && line->call.task != call.task) ||
		    strcmp(trace_name(pane->browser->trace, line->call.function), name) != 0)
			continue;
		pane_jump(pane, row);
		break;
	}
	return true;
}

#include "user/view/tui/replay_keys.h"

#include <sys/param.h>

#include "user/base/text.h"
#include "user/spec/amounts.h"
#include "user/view/tui/dialogs.h"
#include "user/view/tui/screen/curses.h"
#include "user/view/tui/seek/call_search.h"

static void go_to_edge(struct replay_pane *replay, int key)
{
	struct line_key at = { key == KEY_END ? UINT64_MAX : 0 };

	if (replay_pane_move(replay, at, replay->only_task))
		replay->pane.top = 0;
}

/* From a call's last line, the cursor goes to its first. */
static void fold(struct replay_pane *replay, int key)
{
	struct scanned_line line = *replay_pane_line(replay);
	enum fold wanted = key == 'c' || key == 'C' ? FOLD_CALLEES : FOLD_NO_CALLEE;

	if (key == '\n')
		wanted = line.is_folded ? FOLD_NOTHING : FOLD_CALL;
	if (key == 'E')
		folds_clear(&replay->folds);
	else if (line.call.function != NO_FUNCTION)
		folds_set(&replay->folds, line.call, wanted);
	replay_pane_move(replay, line.is_exit ? (struct line_key){ line.call.time } : line.at,
			 replay->only_task);
}

/* A step to a call that is on the screen does not scroll. */
static void step_to(struct replay_pane *replay, struct call_id call)
{
	struct pane *pane = &replay->pane;

	for (size_t row = 0; row < pane->count; row++) {
		const struct scanned_line *line = &replay->window.lines.items[row];

		if (!line->is_exit && !memcmp(&line->call, &call, sizeof(call))) {
			pane_jump(pane, row);
			return;
		}
	}
	replay_pane_go_to_call(pane, call);
}

static void go_to_caller(struct replay_pane *replay, int key __attribute__((unused)))
{
	struct call_id caller = replay_pane_line(replay)->caller;

	if (caller.function != NO_FUNCTION)
		step_to(replay, caller);
}

static void go_to_relative(struct replay_pane *replay, int key)
{
	const struct scanned_line *line = replay_pane_line(replay);
	enum relation relation = key == 'n' ? RELATION_NEXT : RELATION_PREVIOUS;
	struct browser *browser = replay->pane.browser;
	struct call_id call;
	bool is_found;

	if (key == 'l' && line->call.function == NO_FUNCTION)
		return;
	busy_begin(browser, "searching", EXTENT_PART);
	is_found = calls_find_callee(browser->trace, key == 'l' ? line->call : line->caller,
				     line->call, key == 'l' ? RELATION_LONGEST : relation, &call);
	if (busy_end(browser) && is_found)
		step_to(replay, call);
}

/* Puts the cursor on the task's last line at or before a time, which must have been loaded. */
static void settle_on_task(struct replay_pane *replay, uint32_t task, uint64_t time)
{
	const struct scanned_line *lines = replay->window.lines.items;

	for (size_t row = replay->pane.count; row--;) {
		if (lines[row].call.task == task && lines[row].at.time <= time) {
			pane_jump(&replay->pane, row);
			return;
		}
	}
}

static void choose_tasks(struct replay_pane *replay, int key __attribute__((unused)))
{
	struct scanned_line line = *replay_pane_line(replay);

	if (replay_pane_move(replay, line.at,
			     replay->only_task == NO_TASK ? line.call.task : NO_TASK) &&
	    replay->pane.count && replay_pane_line(replay)->at.time != line.at.time)
		settle_on_task(replay, line.call.task, line.at.time);
}

static void go_to_task(struct replay_pane *replay, uint32_t task, uint64_t time,
		       const char *description)
{
	struct browser *browser = replay->pane.browser;
	struct chunk_map map = chunk_map_make(browser->trace, task);
	uint64_t last;

	busy_begin(browser, "searching", EXTENT_PART);
	last = walk_count_back(&map, NULL, time + 1, 1);
	chunk_map_free(&map);
	if (!busy_end(browser))
		return;
	if (!last) {
		browser_say(browser, "%s, which has no line here until then", description);
	} else if (replay_pane_jump(replay, (struct line_key){ last }, task)) {
		settle_on_task(replay, task, last);
		replay->pane.has_jumped = true;
		browser_say(browser, "%s; b goes back", description);
	}
}

static void follow_wait(struct replay_pane *replay, const struct wait *wait)
{
	bool is_preemption = wait->from.state == WAIT_PREEMPTED;
	struct party party = *wait_culprit(wait);
	uint32_t task = stack_at_time_task(replay->stack_at_time, &party, wait->woken);
	char *culprit = stack_at_time_culprit(replay->stack_at_time, wait, true);
	char *description = text_format("%s by %s", is_preemption ? "pre-empted" : "woken",
					culprit ?: "something unknown");

	if (task == NO_TASK)
		browser_say(replay->pane.browser, "%s, which is not traced", description);
	else
		go_to_task(replay, task, wait->woken, description);
	free(culprit);
	free(description);
}

/* On a call, this follows the longest wait in it. */
static void go_to_waker(struct replay_pane *replay, int key __attribute__((unused)))
{
	struct call_id call = replay_pane_line(replay)->call;
	struct browser *browser = replay->pane.browser;
	bool has_wait = trace_is_wait(browser->trace, call.function);
	struct wait wait;

	if (!has_wait && call.function != NO_FUNCTION) {
		busy_begin(browser, "searching", EXTENT_PART);
		has_wait =
			calls_find_callee(browser->trace, call, call, RELATION_LONGEST_WAIT, &call);
		if (!busy_end(browser))
			return;
	}
	if (!has_wait)
		browser_say(browser, "w needs the cursor on a wait, or on a call that has one");
	else if (!calls_find_wait(browser->trace, call.task, call.time, &wait) || !wait.has_end)
		browser_say(browser, "the end of this wait is not in the trace");
	else if (!wait.has_details)
		browser_say(browser,
			    "the recording has no wake-ups; `uktrace record` as root has them");
	else
		follow_wait(replay, &wait);
}

static bool parse_place(const struct replay_pane *replay, const char *text, uint64_t *time)
{
	const struct trace *trace = replay->pane.browser->trace;
	uint64_t start = MAX(trace->origin, trace->start);
	uint64_t end = MIN(*vec_last(&replay->map.chunk_ends), trace->stop);
	char *range_text = text_format("%s~", text);
	struct time_range range = { 0 };
	double share = 0;
	bool is_good;

	if (strchr(text, '%')) {
		is_good = !strcmp(text, "0%") || !parse_percentage(text, &share);
		*time = start + (uint64_t)(share * (double)(end - MIN(start, end)));
	} else {
		is_good = !parse_time_range(range_text, &range);
		*time = range.start.time + (range.start.is_elapsed ? trace->origin : 0);
	}
	free(range_text);
	return is_good;
}

static void go_to_time(struct replay_pane *replay, int key __attribute__((unused)))
{
	struct browser *browser = replay->pane.browser;
	char *text =
		replay->map.chunk_ends.count ? dialog_ask(&replay->pane, "Go to time: ") : NULL;
	uint64_t time;

	if (!text)
		return;
	if (!parse_place(replay, text, &time)) {
		browser_say(browser, "'%s' is no time; write as in 1.5s or 50%%, or a timestamp",
			    text);
	} else if (replay_pane_move(replay, (struct line_key){ time }, replay->only_task)) {
		pane_center(&replay->pane);
		replay->pane.has_jumped = true;
	}
	free(text);
}

int replay_pane_take_key(struct pane *pane, int key)
{
	static const struct {
		int key;
		void (*act)(struct replay_pane *replay, int key);
	} bindings[] = {
		{ KEY_HOME, go_to_edge },
		{ KEY_END, go_to_edge },
		{ '\n', fold },
		{ 'c', fold },
		{ 'e', fold },
		{ 'C', fold },
		{ 'E', fold },
		{ 'u', go_to_caller },
		{ 'n', go_to_relative },
		{ 'p', go_to_relative },
		{ 'l', go_to_relative },
		{ 'o', choose_tasks },
		{ 'w', go_to_waker },
		{ ':', go_to_time },
	};

	for (size_t i = 0; i < ARRAY_SIZE(bindings); i++) {
		if (bindings[i].key == key) {
			bindings[i].act((struct replay_pane *)pane, key);
			return NO_KEY;
		}
	}
	return key;
}

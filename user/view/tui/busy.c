#include "user/view/tui/busy.h"

#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/progress.h"
#include "user/base/text.h"
#include "user/view/tui/browser.h"
#include "user/view/tui/screen/curses.h"
#include "user/view/tui/screen/terminal.h"

#define PERIOD (100 * MILLISECOND)

static void draw(const struct busy *busy)
{
	char *extent =
		busy->total ?
			text_format("%u%%", (unsigned)MIN(100 * busy->done / busy->total, 99)) :
			text_format("%.1f MB", (double)busy->done / (1 << 20));
	char *text = text_format("%s %s: %s; Esc cancels", busy->action,
				 text_file_name(busy->browser->trace->name), extent);

	browser_draw_status(text, "");
	refresh();
	free(extent);
	free(text);
}

/* Every task stream ends at its next event, which then lies beyond the time range. */
static void cancel(struct busy *busy)
{
	busy->is_cancelled = true;
	busy->browser->trace->stop = 0;
	busy->typed.count = busy->taken = 0;
}

/* A `q` behind other keys might be part of a search, and so waits its turn. */
static void take_keys(struct busy *busy)
{
	for (int key; !busy->is_cancelled && (key = terminal_key(false)) != NO_KEY;) {
		busy->browser->quits |=
			key == KEY_HANGUP || (key == 'q' && busy->taken == busy->typed.count);
		if (key == KEY_ESCAPE || busy->browser->quits)
			cancel(busy);
		else if (key != KEY_RESIZE)
			vec_push(&busy->typed, key);
		else
			erase();
	}
}

static void advance(void *context, uint64_t amount)
{
	struct busy *busy = context;

	busy->done += amount;
	if (!busy->action || busy->is_cancelled || clock_now() < busy->next_look)
		return;
	take_keys(busy);
	draw(busy);
	busy->next_look = clock_now() + PERIOD;
}

void busy_init(struct busy *busy, struct browser *browser)
{
	busy->browser = browser;
	progress_watch((struct progress_watcher){ advance, busy });
}

void busy_free(struct busy *busy)
{
	progress_watch((struct progress_watcher){ NULL });
	vec_free(&busy->typed);
}

void busy_begin(struct busy *busy, const char *action, enum extent extent)
{
	struct trace *trace = busy->browser->trace;

	busy->action = action;
	busy->done = busy->total = 0;
	busy->is_cancelled = false;
	busy->next_look = clock_now() + PERIOD;
	busy->stop = trace->stop;
	busy->counts = trace->counts;
	trace->counts = (struct trace_counts){ 0 };
	if (extent == EXTENT_WHOLE)
		vec_each(task, &trace->tasks)
			busy->total += reader_task_bytes(trace->reader, *task);
	if (!busy->browser->pane)
		draw(busy);
}

bool busy_end(struct busy *busy)
{
	struct trace *trace = busy->browser->trace;

	trace->stop = busy->stop;
	if (busy->is_cancelled || !busy->total)
		trace->counts = busy->counts;
	if (busy->is_cancelled)
		browser_say(busy->browser, "%s was cancelled", busy->action);
	busy->action = NULL;
	return !busy->is_cancelled;
}

int busy_take_typed(struct busy *busy)
{
	if (busy->taken < busy->typed.count)
		return busy->typed.items[busy->taken++];
	busy->typed.count = busy->taken = 0;
	return NO_KEY;
}

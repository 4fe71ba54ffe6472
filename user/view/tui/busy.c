#include "user/view/tui/busy.h"

#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/text.h"
#include "user/view/tui/screen/curses.h"
#include "user/view/tui/screen/terminal.h"

#define PERIOD (100 * MILLISECOND)

static void draw(const struct browser *browser)
{
	const struct busy *busy = &browser->busy;
	char *extent =
		busy->total ?
			text_format("%u%%", (unsigned)MIN(100 * busy->done / busy->total, 99)) :
			text_format("%.1f MB", (double)busy->done / (1 << 20));
	char *text = text_format("%s %s: %s; Esc cancels", busy->action,
				 text_file_name(browser->trace->name), extent);

	browser_draw_status(text, "");
	refresh();
	free(extent);
	free(text);
}

/* Empties the time range, so that every task stream ends at its next event. */
static void cancel(struct browser *browser)
{
	browser->busy.is_cancelled = true;
	browser->trace->stop = 0;
	browser->typed.count = browser->taken = 0;
}

/* A `q` behind other keys might be part of a search, and so waits its turn. */
static void take_keys(struct browser *browser)
{
	for (int key; !browser->busy.is_cancelled && (key = terminal_key(false)) != NO_KEY;) {
		browser->quits |=
			key == KEY_HANGUP || (key == 'q' && browser->taken == browser->typed.count);
		if (key == KEY_ESCAPE || browser->quits)
			cancel(browser);
		else if (key != KEY_RESIZE)
			vec_push(&browser->typed, key);
		else
			erase();
	}
}

void busy_advance(void *context, uint64_t amount)
{
	struct browser *browser = context;
	struct busy *busy = &browser->busy;

	busy->done += amount;
	if (!busy->action || busy->is_cancelled || clock_now() < busy->next_look)
		return;
	take_keys(browser);
	draw(browser);
	busy->next_look = clock_now() + PERIOD;
}

void busy_begin(struct browser *browser, const char *action, enum extent extent)
{
	struct trace *trace = browser->trace;
	struct busy *busy = &browser->busy;

	*busy = (struct busy){ action, .next_look = clock_now() + PERIOD, .stop = trace->stop,
			       .counts = trace->counts };
	trace->counts = (struct trace_counts){ 0 };
	if (extent == EXTENT_WHOLE)
		vec_each(task, &trace->tasks)
			busy->total += reader_task_bytes(trace->reader, *task);
	if (!browser->has_pane)
		draw(browser);
}

bool busy_end(struct browser *browser)
{
	struct trace *trace = browser->trace;
	struct busy *busy = &browser->busy;

	trace->stop = busy->stop;
	if (busy->is_cancelled || !busy->total)
		trace->counts = busy->counts;
	if (busy->is_cancelled)
		browser_say(browser, "%s was cancelled", busy->action);
	busy->action = NULL;
	return !busy->is_cancelled;
}

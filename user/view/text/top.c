#include "user/view/text/top.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/text.h"
#include "user/model/lookup/budget_drops.h"
#include "user/model/lookup/coverage.h"
#include "user/model/stats/interval_samples.h"
#include "user/model/stats/interval_stats.h"
#include "user/view/output/text_queue.h"

#define UNWRITTEN_LIMIT (4 << 20)
#define NAME_WIDTH 20
#define MOST_SAMPLED_ROWS 10
#define CLEAR_SCREEN "\033[H\033[J"

/* In the order of top_columns. */
enum {
	RATE,
	TOTAL,
	SELF,
	TAIL
};

struct top {
	struct top_request request;
	const struct catalog *catalog;
	struct interval_stats stats;
	struct interval_samples samples;
	struct output *text;
	struct text_queue *queue;
	uint64_t first, start, latest; /* the first event, this interval, and the last event */
	bool is_on_terminal;
	unsigned losses; /* in this interval */
};

struct top *top_create(const struct top_request *request)
{
	struct top top = { *request, .text = output_open_memory(),
			   text_queue_open(STDOUT_FILENO, UNWRITTEN_LIMIT),
			   .is_on_terminal = isatty(STDOUT_FILENO) &&
					     strcmp(getenv("TERM") ?: "dumb", "dumb") != 0 };

	return duplicate(&top, sizeof(top));
}

int top_begin(void *top, const struct catalog *catalog)
{
	((struct top *)top)->catalog = catalog;
	return 0;
}

void top_put(void *context, uint32_t task, const struct event *event)
{
	struct top *top = context;

	if (!top->first)
		top->first = top->start = event->time;
	top->latest = MAX(top->latest, event->time);
	top->losses |= loss_of_event(event);
	interval_stats_put(&top->stats, task, event);
	interval_samples_put(&top->samples, top->catalog, event);
}

static void add_row(struct top *top, struct figure_table *table,
		    const struct function_interval *stats, uint64_t length)
{
	const char *symbol = top->catalog->functions.items[stats->function].symbol;
	struct figure_row row = { text_make_printable(demangle(symbol, top->request.demangling)) };

	/* Rounded up, so that a function that was called never shows none. */
	row.figures[RATE] =
		(uint64_t)(((unsigned __int128)stats->calls * SECOND + length - 1) / length);
	row.figures[TOTAL] = duration_to_show(stats->total, false);
	row.figures[SELF] = duration_to_show(stats->self, false);
	row.figures[TAIL] =
		stats->spread.count ?
			MIN(MAX(distribution_percentile(&stats->spread, 99), stats->shortest),
			    stats->longest) :
			NO_DURATION;
	row.losses = top->losses & ~LOSS_DROPPED;
	if (dropped_function(top->catalog, row.name))
		row.losses |= LOSS_DROPPED;
	row.losses |=
		losses_of_windows(top->catalog, stats->function, top->start, top->start + length);
	vec_push(&table->rows, row);
}

/* Writes at most so many rows, and frees them all. */
static void put_table(struct top *top, struct figure_table *table, column_set columns,
		      const struct row_order *order, size_t most)
{
	size_t count = table->rows.count;

	figure_table_sort(table, order);
	table->rows.count = MIN(count, most);
	figure_table_put(top->text, table, columns, order, TABLE_TEXT);
	output_text(top->text, "\n");
	table->rows.count = count;
	vec_each(row, &table->rows)
		free((char *)row->name);
	figure_table_free(table);
}

/* An outline has few functions, and those perhaps only in windows. */
static void put_samples(struct top *top)
{
	struct figure_table table = { top_columns, "Function", "func", NAME_WIDTH };

	table_each(slot, &top->samples.functions) {
		const struct sampled_function *function = slot->value;
		char *name =
			demangle(top->catalog->texts.items[slot->key], top->request.demangling);

		vec_push(&table.rows,
			 { text_make_printable(name),
			   .figures = { [TOTAL] = function->total, [SELF] = function->self } });
	}
	output_text(top->text, "# on a CPU, estimated from samples\n");
	put_table(top, &table, 1 << TOTAL | 1 << SELF, &(struct row_order){ { SELF, TOTAL }, 2 },
		  MOST_SAMPLED_ROWS);
}

static void put_heading(struct top *top, uint64_t end)
{
	const struct catalog *catalog = top->catalog;
	char *subject = text_copy(catalog_fact(catalog, "attached to") ?:
					  catalog_fact(catalog, "exe image"));
	size_t dropped = 0;

	vec_each(fact, &catalog->facts)
		dropped += !strcmp(fact->name, "dropped");
	output_format(top->text, "# %s, %.1f s to %.1f s", text_make_printable(subject),
		      (double)(top->start - top->first) / SECOND,
		      (double)(end - top->first) / SECOND);
	if (dropped)
		output_format(top->text, "; %zu dropped by the budget", dropped);
	if (top->stats.marks)
		output_text(top->text, "; calls may be missing");
	output_text(top->text, "\n");
	free(subject);
}

/* What fits into the window, which leaves a line for the cursor. */
static void crop(const char *text, byte_vec *screen)
{
	struct winsize window = { 0 };

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
	vec_append(screen, CLEAR_SCREEN, strlen(CLEAR_SCREEN));
	for (int line = 1; *text && line < (window.ws_row ?: 24); line++) {
		size_t length = strcspn(text, "\n"),
		       shown = MIN(length, (size_t)(window.ws_col ?: 80));

		while (shown < length && shown && (text[shown] & 0xc0) == 0x80) /* in UTF-8 */
			shown--;
		vec_append(screen, text, shown);
		vec_push(screen, '\n');
		text += length + (text[length] != 0);
	}
}

/* Ends an interval and queues its table. If the queue is full it is dropped, as the times show. */
static void show(struct top *top, uint64_t end)
{
	struct figure_table table = { top_columns, "Function", "func", NAME_WIDTH };
	byte_vec screen = { 0 };
	const char *text;
	size_t size;

	interval_stats_close(&top->stats, end);
	table_each(slot, &top->stats.functions)
		add_row(top, &table, slot->value, MAX(end - top->start, 1));
	put_heading(top, end);
	put_table(top, &table, top->request.columns, &top->request.order, SIZE_MAX);
	if (top->samples.functions.count && coverage_is_outline(top->catalog))
		put_samples(top);
	text = output_take(top->text, &size);
	if (top->is_on_terminal)
		crop(text, &screen);
	text_queue_put(top->queue, screen.count ? (const char *)screen.items : text,
		       screen.count ?: size);
	vec_free(&screen);
	interval_samples_clear(&top->samples);
	interval_stats_restart(&top->stats);
	top->losses = 0;
	top->start = end;
}

/* A recorder that never catches up settles nothing, so the latest event's time counts too. */
bool top_tick(void *context, uint64_t settled)
{
	struct top *top = context;
	uint64_t now = MAX(settled, top->latest);

	if (top->first && now >= top->start + top->request.interval)
		show(top, now);
	return !text_queue_is_broken(top->queue);
}

void top_end(void *context)
{
	struct top *top = context;

	if (top->latest > top->start)
		show(top, top->latest);
}

int top_finish(struct top *top)
{
	int status = text_queue_close(top->queue);

	output_close(top->text);
	interval_stats_free(&top->stats);
	interval_samples_clear(&top->samples);
	free(top);
	return status;
}

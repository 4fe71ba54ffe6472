#include "user/cli/commands/streaming.h"

#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/text.h"
#include "user/model/live_trace.h"
#include "user/view/output/text_queue.h"
#include "user/view/text/replay.h"
#include "user/view/text/replay_columns.h"

#define PERIOD (20 * MILLISECOND)
#define PATIENCE (200 * MILLISECOND) /* how long an entry waits to be merged with its exit */
#define LARGEST_PIECE (1 << 20)
#define MOST_UNWRITTEN (16 << 20)

struct streaming {
	const struct options *options;
	struct text_queue *queue;
	char *last_text;
	struct live_trace *trace;
	struct output *output;
	struct replay *replay; /* from the first event on */
	struct findings findings;
	uint64_t last_tick;
	uint64_t unmarked, dropped; /* lines that were not queued: since the last mark, in all */
};

const char *streaming_obstacle(const struct options *options)
{
	const struct trace_query *query = &options->query;
	const struct {
		bool is_given;
		const char *name;
	} obstacles[] = {
		{ options->reports_too, "--report" },
		{ options->selection.events.sample_rate, "--sample" },
		{ options->flat, "--flat" },
		{ options->view.explains_waits, "--sched" },
		{ replay_columns_split(options->view.columns), "-f on-cpu, blocked or queued" },
		{ query->range.start.is_given || query->range.stop.is_given, "-r" },
		{ query->task_ids.count, "--tid" },
		{ options->format, "--format" },
		{ options->style.path, "-o" },
		{ options->storage.ring_size, "--ring" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(obstacles); i++)
		if (obstacles[i].is_given)
			return obstacles[i].name;
	return NULL;
}

/* The lines that are ready, behind a mark if some were left out. The caller frees them. */
static char *take_text(struct streaming *streaming, uint64_t *lines)
{
	size_t size;
	const char *text = output_take(streaming->output, &size);

	*lines = 0;
	for (const char *at = text; (at = memchr(at, '\n', text + size - at)); at++)
		++*lines;
	if (!streaming->unmarked)
		return text_copy(text);
	return text_format("/* %" PRIu64 " lines are missing here: the output fell behind */\n%s",
			   streaming->unmarked, text);
}

static void hand_over(struct streaming *streaming)
{
	uint64_t lines;
	char *text = take_text(streaming, &lines);

	if (*text && text_queue_put(streaming->queue, text, strlen(text))) {
		streaming->unmarked = 0;
	} else if (!text_queue_is_broken(streaming->queue)) {
		streaming->unmarked += lines;
		streaming->dropped += lines;
	}
	free(text);
}

/* Whether stdout has been closed. poll() sees that even while there is nothing to write. */
static bool has_reader_left(struct streaming *streaming)
{
	return text_queue_is_broken(streaming->queue) ||
	       poll(&(struct pollfd){ STDOUT_FILENO }, 1, 0) > 0;
}

/* Call it only after the launch: output_open() ignores SIGPIPE, which the program would inherit. */
static bool wants_colors(const struct options *options)
{
	struct output *screen = output_open(STDOUT_FILENO, &options->style);
	bool colored = screen->colored;

	output_close(screen);
	return colored;
}

static void show_event(void *context, uint32_t task, const struct event *event)
{
	struct streaming *streaming = context;

	if (!streaming->replay) {
		streaming->output->colored = wants_colors(streaming->options);
		streaming->replay =
			replay_begin(live_trace_view(streaming->trace), &streaming->options->view,
				     streaming->output, &streaming->findings);
	}
	replay_put(streaming->replay, task, event, 1);
	if (streaming->output->kept.count > LARGEST_PIECE)
		hand_over(streaming);
}

static int begin(void *context, const struct catalog *catalog)
{
	struct streaming *streaming = context;

	streaming->output = output_open_memory();
	streaming->trace = live_trace_create(catalog, &streaming->options->query,
					     (struct live_sink){ show_event, streaming });
	return 0;
}

static void put(void *context, uint32_t task, const struct event *event)
{
	live_trace_put(((struct streaming *)context)->trace, task, event);
}

static bool tick(void *context, uint64_t settled)
{
	struct streaming *streaming = context;
	uint64_t now = clock_now();

	if (now - streaming->last_tick < PERIOD)
		return true;
	streaming->last_tick = now;
	live_trace_settle(streaming->trace, settled);
	if (streaming->replay && settled > PATIENCE)
		replay_hurry(streaming->replay, settled - PATIENCE);
	hand_over(streaming);
	return !has_reader_left(streaming);
}

/* Probes may still be attached here, so the last text is only kept for streaming_finish(). */
static void end(void *context)
{
	struct streaming *streaming = context;

	live_trace_finish(streaming->trace);
	if (streaming->replay)
		replay_end(streaming->replay);
	streaming->last_text = take_text(streaming, &(uint64_t){ 0 });
	output_close(streaming->output);
	live_trace_free(streaming->trace);
}

struct streaming *streaming_create(const struct options *options, observer_vec *observers)
{
	struct streaming *streaming = allocate(struct streaming);

	streaming->options = options;
	streaming->queue = text_queue_open(STDOUT_FILENO, MOST_UNWRITTEN);
	vec_push(observers, { streaming, begin, put, tick, end });
	return streaming;
}

int streaming_finish(struct streaming *streaming, int status)
{
	char *reason = text_copy(failure());
	int written = text_queue_close(streaming->queue);

	/* A new queue takes its first text whatever the size, so the end is never dropped. */
	if (!written && streaming->last_text) {
		struct text_queue *last = text_queue_open(STDOUT_FILENO, 0);

		text_queue_put(last, streaming->last_text, strlen(streaming->last_text));
		written = text_queue_close(last);
	}
	if (streaming->dropped)
		notice("%" PRIu64 " lines were left out, as the output fell behind; "
		       "narrow the trace, or add --record to keep all of it",
		       streaming->dropped);
	if (status)
		fail(-status, "%s", reason);
	free(reason);
	free(streaming->last_text);
	free(streaming);
	return status ?: written;
}

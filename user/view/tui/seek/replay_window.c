#include "user/view/tui/seek/replay_window.h"

#include "user/base/text.h"

struct loader {
	struct replay_window window;
	struct line_key at;
	size_t reach;
};

static void drop_first(struct replay_window *window, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(window->lines.items[i].text);
	window->lines.count -= count;
	window->middle -= count;
	window->has_first = false;
	memmove(window->lines.items, window->lines.items + count,
		window->lines.count * sizeof(*window->lines.items));
}

static bool keep_line(void *context, const struct scanned_line *line)
{
	struct loader *loader = context;
	struct replay_window *window = &loader->window;

	if (window->middle > 2 * loader->reach)
		drop_first(window, loader->reach);
	vec_push(&window->lines, *line);
	vec_last(&window->lines)->text = text_copy(line->text);
	window->middle += line_keys_compare(line->at, loader->at) < 0;
	return window->lines.count - window->middle <= loader->reach;
}

struct replay_window replay_window_load(struct line_scan *scan, struct line_key at, size_t reach)
{
	uint64_t from = walk_count_back(scan->map, scan->folds, at.time, 2 * reach);
	struct loader loader = { { .has_first = !from }, at, reach };

	scan->visit = keep_line;
	scan->context = &loader;
	loader.window.has_last = line_scan_run(scan, from);
	scan->context = NULL;
	if (loader.window.middle && loader.window.middle == loader.window.lines.count)
		loader.window.middle--;
	return loader.window;
}

void replay_window_free(struct replay_window *window)
{
	vec_each(line, &window->lines)
		free(line->text);
	vec_free(&window->lines);
}

struct seeker {
	const char *text;
	struct line_key limit;
	bool is_forward, has_found;
	struct scanned_line found;
};

static bool try_line(void *context, const struct scanned_line *line)
{
	struct seeker *seeker = context;
	bool is_before = line_keys_compare(line->at, seeker->limit) < 0;

	if (is_before == seeker->is_forward)
		return is_before;
	if (!strstr(line->text, seeker->text))
		return true;
	seeker->found = *line;
	seeker->found.text = NULL;
	seeker->has_found = true;
	return !seeker->is_forward;
}

/* A backward search scans ever longer ranges, each of which ends where the last began. */
bool replay_search(struct line_scan *scan, const char *text, struct line_key at, bool is_forward,
		   struct scanned_line *found)
{
	struct seeker seeker = { text, at, is_forward };

	scan->visit = try_line;
	scan->context = &seeker;
	if (is_forward)
		line_scan_run(scan, at.time);
	for (size_t chunks = 1; !is_forward && !seeker.has_found; chunks *= 2) {
		uint64_t from = chunk_map_back(scan->map, seeker.limit.time, chunks);

		line_scan_run(scan, from);
		seeker.limit = (struct line_key){ from };
		if (!from)
			break;
	}
	scan->context = NULL;
	*found = seeker.found;
	return seeker.has_found;
}

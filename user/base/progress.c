#include "user/base/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/text.h"

#define PATIENCE SECOND
#define PERIOD (100 * MILLISECOND)
#define USUAL_COLUMNS 80

static __thread struct {
	char label[128];
	uint64_t total; /* 0 if there is nothing to show */
	uint64_t done, next_time;
	int width; /* of the line on the screen */
	bool is_muted;
	struct progress_watcher watcher;
} progress;

void progress_begin(const char *action, const char *object, uint64_t total)
{
	progress_end();
	if (!isatty(STDERR_FILENO))
		return;
	snprintf(progress.label, sizeof(progress.label), "%s %s", action, text_file_name(object));
	text_make_printable(progress.label);
	progress.total = total;
	progress.done = 0;
	/* The steps of a command share its first second. */
	progress.next_time = progress.next_time ?: clock_now() + PATIENCE;
}

static bool is_in_background(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return foreground > 0 && foreground != getpgrp();
}

/* A line that wrapped could not be wiped. */
static int room(void)
{
	struct winsize size;

	return (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) || !size.ws_col ? USUAL_COLUMNS :
									  size.ws_col) -
	       1;
}

static void draw(void)
{
	uint64_t pass = (progress.done - 1) / progress.total;
	char line[sizeof(progress.label) + 64], again[32] = "";
	int length;

	if (pass)
		snprintf(again, sizeof(again), ", pass %" PRIu64, pass + 1);
	length = snprintf(line, sizeof(line), "uktrace: %s%s: %u%%", progress.label, again,
			  (unsigned)(100 * (double)(progress.done - pass * progress.total) /
				     (double)progress.total));
	progress.width = MIN(MAX(length, progress.width), room());
	fprintf(stderr, "\r%-*.*s", progress.width, progress.width, line);
}

void progress_advance(uint64_t amount)
{
	uint64_t now;

	if (progress.watcher.advance) {
		progress.watcher.advance(progress.watcher.context, progress.is_muted ? 0 : amount);
		return;
	}
	if (!progress.total || progress.is_muted || !amount)
		return;
	progress.done += amount;
	now = clock_now();
	if (now < progress.next_time)
		return;
	progress.next_time = now + PERIOD;
	if (!is_in_background())
		draw();
}

void progress_mute(bool is_muted)
{
	progress.is_muted = is_muted;
}

void progress_watch(struct progress_watcher watcher)
{
	progress_clear();
	progress.watcher = watcher;
}

void progress_clear(void)
{
	if (progress.width)
		fprintf(stderr, "\r%*s\r", progress.width, "");
	progress.width = 0;
}

void progress_end(void)
{
	progress_clear();
	progress.total = 0;
}

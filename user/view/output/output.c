#include "user/view/output/output.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/file.h"
#include "user/base/memory.h"
#include "user/base/progress.h"

#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define NUMBER_SIZE 32
#define IN_MEMORY (-1)

static bool wants_color(int fd, enum coloring coloring)
{
	const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");

	if (coloring != COLORING_AUTO)
		return coloring == COLORING_ALWAYS;
	return isatty(fd) && !(refusal && *refusal) && !(terminal && !strcmp(terminal, "dumb"));
}

static bool is_pipe(int fd)
{
	struct stat file;

	return !fstat(fd, &file) && (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode));
}

struct output *output_open(int fd, const struct output_style *style)
{
	struct output *output = allocate(struct output);

	output->colored =
		style->html ? style->coloring != COLORING_NEVER : wants_color(fd, style->coloring);
	output->page = style->html ? html_begin() : NULL;
	output->wants_pager = !style->no_pager && !style->path && isatty(fd);
	output->reaches_screen = isatty(fd) || (is_pipe(fd) && !style->is_export);
	output->fd = fd;
	signal(SIGPIPE, SIG_IGN);
	return output;
}

struct output *output_open_memory(void)
{
	struct output *output = allocate(struct output);

	output->fd = IN_MEMORY;
	return output;
}

static void take_screen(struct output *output)
{
	progress_end();
	output->reaches_screen = false;
	if (output->wants_pager)
		pager_start(&output->pager);
	if (output->pager.process)
		output->fd = output->pager.fd;
}

static void write_all(struct output *output, const char *bytes, size_t size)
{
	if (!output->error)
		output->error = -file_write(output->fd, bytes, size);
}

static void flush(struct output *output)
{
	size_t size = output->used;
	const char *bytes =
		output->page ? html_convert(output->page, output->buffer, &size) : output->buffer;

	if (output->reaches_screen)
		take_screen(output);
	if (output->fd == IN_MEMORY)
		vec_append(&output->kept, bytes, size);
	else
		write_all(output, bytes, size);
	output->used = 0;
}

char *output_take(struct output *output, size_t *size)
{
	flush(output);
	if (size)
		*size = output->kept.count;
	vec_push(&output->kept, 0);
	output->kept.count = 0;
	return (char *)output->kept.items;
}

int output_close(struct output *output)
{
	int status = 0;

	flush(output);
	if (output->page) {
		write_all(output, HTML_ENDING, strlen(HTML_ENDING));
		html_free(output->page);
	}
	if (output->pager.process)
		status = pager_finish(&output->pager);
	if (output->error && output->error != EPIPE)
		status =
			fail(output->error, "cannot write the output: %s", strerror(output->error));
	vec_free(&output->kept);
	free(output);
	return status;
}

void output_spill(struct output *output, const char *bytes, size_t size)
{
	for (size_t done = 0; done < size; done += output->used) {
		flush(output);
		output->used = MIN(size - done, OUTPUT_BUFFER_SIZE);
		memcpy(output->buffer, bytes + done, output->used);
	}
}

void output_spaces(struct output *output, size_t count)
{
	while (count > OUTPUT_BUFFER_SIZE - output->used) {
		count -= OUTPUT_BUFFER_SIZE - output->used;
		memset(output->buffer + output->used, ' ', OUTPUT_BUFFER_SIZE - output->used);
		output->used = OUTPUT_BUFFER_SIZE;
		flush(output);
	}
	memset(output->buffer + output->used, ' ', count);
	output->used += count;
}

void output_format(struct output *output, const char *format, ...)
{
	va_list arguments;
	char *text;
	int length;

	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0) {
		output->error = ENOMEM;
		return;
	}
	output_bytes(output, text, length);
	free(text);
}

static void put_aligned(struct output *output, const char *start, const char *end, size_t width)
{
	size_t length = end - start;

	if (length < width)
		output_spaces(output, width - length);
	output_bytes(output, start, length);
}

void output_padded(struct output *output, const char *text, size_t width)
{
	put_aligned(output, text, text + strlen(text), width);
}

/* Writes at least `least` digits that end at `end`, and returns where they begin. */
static inline char *digits_before(char *end, uint64_t number, unsigned base, int least)
{
	for (; number || least > 0; number /= base, least--)
		*--end = "0123456789abcdef"[number % base];
	return end;
}

static inline char *fraction_before(char *end, uint64_t whole, uint64_t part, int decimals)
{
	char *point = digits_before(end, part, 10, decimals) - 1;

	*point = '.';
	return digits_before(point, whole, 10, 1);
}

void output_decimal(struct output *output, uint64_t number, size_t width)
{
	char text[NUMBER_SIZE], *end = text + sizeof(text);

	put_aligned(output, digits_before(end, number, 10, 1), end, width);
}

void output_hexadecimal(struct output *output, uint64_t number, size_t width)
{
	char text[NUMBER_SIZE], *end = text + sizeof(text);

	put_aligned(output, digits_before(end, number, 16, 1), end, width);
}

void output_microseconds(struct output *output, uint64_t nanoseconds)
{
	char text[NUMBER_SIZE], *end = text + sizeof(text);

	put_aligned(output,
		    fraction_before(end, nanoseconds / MICROSECOND, nanoseconds % MICROSECOND, 3),
		    end, 0);
}

void output_timestamp(struct output *output, uint64_t nanoseconds, size_t width)
{
	char text[NUMBER_SIZE], *end = text + sizeof(text);

	put_aligned(output, fraction_before(end, nanoseconds / SECOND, nanoseconds % SECOND, 9),
		    end, width);
}

static inline void put_in_unit(struct output *output, uint64_t whole, uint64_t part,
			       const char *unit, const char *color)
{
	char text[NUMBER_SIZE], *end = text + sizeof(text);

	end[-1] = ' ';
	put_aligned(output, fraction_before(end - 1, whole, part, 3), end, DURATION_WIDTH - 2);
	if (color)
		output_color(output, color);
	output_bytes(output, unit, 2);
	if (color)
		output_color(output, COLOR_RESET);
}

/* As in uftrace, what follows the point is the next smaller unit: 81 seconds are `1.021  m`. */
void output_duration(struct output *output, uint64_t time)
{
	if (time < MILLISECOND)
		put_in_unit(output, time / MICROSECOND, time % MICROSECOND, "us", NULL);
	else if (time < SECOND)
		put_in_unit(output, time / MILLISECOND, time % MILLISECOND / MICROSECOND, "ms",
			    COLOR_GREEN);
	else if (time < MINUTE)
		put_in_unit(output, time / SECOND, time % SECOND / MILLISECOND, " s", COLOR_YELLOW);
	else if (time < HOUR)
		put_in_unit(output, time / MINUTE, time % MINUTE / SECOND, " m", COLOR_RED);
	else if (time != NO_DURATION)
		put_in_unit(output, time / HOUR, time % HOUR / MINUTE, " h", COLOR_RED);
	else
		output_spaces(output, DURATION_WIDTH);
}

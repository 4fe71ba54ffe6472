#include "user/view/output/output.h"

#include <endian.h>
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

void output_many_spaces(struct output *output, size_t count)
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

void output_padded(struct output *output, const char *text, size_t width)
{
	size_t length = strlen(text);

	output_spaces(output, width > length ? width - length : 0);
	output_bytes(output, text, length);
}

/* Writes at least `least` digits that end at `end`, and returns where they begin. */
static inline char *digits_before(char *end, uint64_t number, unsigned base, int least)
{
	for (; number || least > 0; number /= base, least--)
		*--end = "0123456789abcdef"[number % base];
	return end;
}

static inline size_t count_digits(uint64_t number, unsigned base)
{
	size_t count = 1;

	for (; number >= base; number /= base)
		count++;
	return count;
}

/* Makes room for `length` bytes at the right of a field, and returns their end. */
static inline char *take_field(struct output *output, size_t length, size_t width)
{
	if (width > length)
		output_spaces(output, width - length);
	if (length > OUTPUT_BUFFER_SIZE - output->used)
		flush(output);
	output->used += length;
	return output->buffer + output->used;
}

/* The digits go straight into the buffer, since reading them back at once would stall. */
static inline void put_fraction(struct output *output, uint64_t whole, uint64_t part, int decimals,
				size_t width)
{
	char *end = take_field(output, count_digits(whole, 10) + 1 + decimals, width);

	for (int i = 0; i < decimals; i++, part /= 10)
		*--end = (char)('0' + part % 10);
	*--end = '.';
	digits_before(end, whole, 10, 1);
}

void output_decimal(struct output *output, uint64_t number, size_t width)
{
	digits_before(take_field(output, count_digits(number, 10), width), number, 10, 1);
}

void output_hexadecimal(struct output *output, uint64_t number, size_t width)
{
	digits_before(take_field(output, count_digits(number, 16), width), number, 16, 1);
}

void output_microseconds(struct output *output, uint64_t nanoseconds)
{
	put_fraction(output, nanoseconds / MICROSECOND, nanoseconds % MICROSECOND, 3, 0);
}

void output_timestamp(struct output *output, uint64_t nanoseconds, size_t width)
{
	put_fraction(output, nanoseconds / SECOND, nanoseconds % SECOND, 9, width);
}

static void put_in_unit(struct output *output, uint64_t whole, uint64_t part, const char *unit,
			const char *color)
{
	put_fraction(output, whole, part, 3, DURATION_WIDTH - strlen(" us"));
	output_text(output, " ");
	output_colored(output, color, unit);
}

/* The commonest text of all, `123.456 us`, is put together in a register. */
static void put_under_a_millisecond(struct output *output, uint32_t time)
{
	uint64_t thousands = time / 1000, halves = thousands | (time - thousands * 1000) << 32;
	uint64_t hundreds = halves * 41 >> 12 & 0xf0000000f, rest = halves - hundreds * 100;
	uint64_t tens = rest * 103 >> 10 & 0xf0000000f;
	uint64_t digits = hundreds | tens << 8 | (rest - tens * 10) << 16;
	uint64_t blanks = (thousands < 100 ? '0' - ' ' : 0) | (thousands < 10 ? '0' - ' ' : 0) << 8;
	uint64_t text, zeroes;
	char *end = take_field(output, DURATION_WIDTH, 0);

	memcpy(&zeroes, "000.000 ", sizeof(zeroes));
	text = htole64(le64toh(zeroes) + digits - blanks);
	memcpy(end - DURATION_WIDTH, &text, sizeof(text));
	memcpy(end - strlen("us"), (char[]){ 'u', 's' }, strlen("us"));
}

/* As in uftrace, what follows the point is the next smaller unit: 81 seconds are `1.021  m`. */
void output_duration(struct output *output, uint64_t time)
{
	if (time < MILLISECOND)
		put_under_a_millisecond(output, time);
	else if (time == NO_DURATION)
		output_spaces(output, DURATION_WIDTH);
	else if (time < SECOND)
		put_in_unit(output, time / MILLISECOND, time % MILLISECOND / MICROSECOND, "ms",
			    COLOR_GREEN);
	else if (time < MINUTE)
		put_in_unit(output, time / SECOND, time % SECOND / MILLISECOND, " s", COLOR_YELLOW);
	else if (time < HOUR)
		put_in_unit(output, time / MINUTE, time % MINUTE / SECOND, " m", COLOR_RED);
	else
		put_in_unit(output, time / HOUR, time % HOUR / MINUTE, " h", COLOR_RED);
}

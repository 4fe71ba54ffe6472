/* Buffered text for the user: to a file, a pipe, or a terminal with colours and a pager. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "user/base/bytes.h"
#include "user/view/output/colors.h"
#include "user/view/output/html.h"
#include "user/view/output/pager.h"

#define OUTPUT_BUFFER_SIZE (64 << 10)
#define OUTPUT_SHORT_PIECE 64

enum coloring {
	COLORING_AUTO, /* on a terminal, unless NO_COLOR is set */
	COLORING_ALWAYS,
	COLORING_NEVER,
};

struct output_style {
	enum coloring coloring;
	bool no_pager;
	bool html; /* the text goes into a page, and its colours into tags */
	const char *path; /* -o; NULL for standard output */
	bool is_export; /* meant for a program, so a pipe will not lead to the screen */
	bool refuses_terminal;
};

struct output {
	int fd;
	int error; /* of the first write that failed; everything after it is dropped */
	bool colored;
	bool wants_pager; /* which starts with the first bytes */
	bool reaches_screen; /* it may; the progress line is cleared before the first write */
	byte_vec kept; /* of an output to memory */
	struct html_page *page; /* or NULL */
	struct pager pager;
	size_t used;
	char buffer[OUTPUT_BUFFER_SIZE];
};

/* Ignores SIGPIPE from here on, so no program may be launched for tracing afterwards. */
struct output *output_open(int fd, const struct output_style *style);

/* Flushes, waits for the pager and frees. A reader that left early is no failure. */
int output_close(struct output *output);

/* An output that is only kept, for output_take(). */
struct output *output_open_memory(void);

/* What was written since the last call, as a string, until the next write. `size` may be NULL. */
char *output_take(struct output *output, size_t *size);

/* The slow path of output_bytes(). */
void output_spill(struct output *output, const char *bytes, size_t size);

static inline void output_bytes(struct output *output, const char *bytes, size_t size)
{
	if (size > OUTPUT_BUFFER_SIZE - output->used) {
		output_spill(output, bytes, size);
		return;
	}
	memcpy(output->buffer + output->used, bytes, size);
	output->used += size;
}

/* Text that is written again and again, and is copied at a fixed length. */
struct short_text {
	char bytes[15];
	uint8_t length;
};

static inline void output_short_text(struct output *output, const struct short_text *text)
{
	if (output->used > OUTPUT_BUFFER_SIZE - sizeof(*text)) {
		output_spill(output, text->bytes, text->length);
		return;
	}
	memcpy(output->buffer + output->used, text, sizeof(*text));
	output->used += text->length;
}

static inline void output_text(struct output *output, const char *text)
{
	output_bytes(output, text, strlen(text));
}

static inline void output_color(struct output *output, const char *color)
{
	if (output->colored)
		output_text(output, color);
}

static inline void output_colored(struct output *output, const char *color, const char *text)
{
	output_color(output, color);
	output_text(output, text);
	output_color(output, COLOR_RESET);
}

/* The slow path of output_spaces(). */
void output_many_spaces(struct output *output, size_t count);

/* Writing a fixed length takes no call and no branch. What is too much is overwritten later. */
static inline void output_spaces(struct output *output, size_t count)
{
	if (count > OUTPUT_SHORT_PIECE || output->used > OUTPUT_BUFFER_SIZE - OUTPUT_SHORT_PIECE) {
		output_many_spaces(output, count);
		return;
	}
	memset(output->buffer + output->used, ' ', OUTPUT_SHORT_PIECE);
	output->used += count;
}

void output_format(struct output *output, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* These align to the right, and take more than `width` if they need it. */
void output_padded(struct output *output, const char *text, size_t width);
void output_decimal(struct output *output, uint64_t number, size_t width);
void output_hexadecimal(struct output *output, uint64_t number, size_t width);

/* Microseconds with three decimals. */
void output_microseconds(struct output *output, uint64_t nanoseconds);

/* Seconds with nine decimals. */
void output_timestamp(struct output *output, uint64_t nanoseconds, size_t width);

#define DURATION_WIDTH 10
#define NO_DURATION UINT64_MAX

/* As `123.456 us`, with the unit in colour; NO_DURATION gives blanks. */
void output_duration(struct output *output, uint64_t nanoseconds);

/* uftrace leaves a zero blank. On the net clock zeroes are common, and must not look unknown. */
static inline uint64_t duration_to_show(uint64_t nanoseconds, bool net)
{
	return nanoseconds || net ? nanoseconds : NO_DURATION;
}

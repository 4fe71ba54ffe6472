/* Shows a recording made from scripts, and checks the text. */
#pragma once

#include "tests/unit/recordings.h"
#include "user/model/trace_open.h"
#include "user/view/view.h"

struct request {
	const char *fields;
	struct filter_spec filter;
	struct catalog catalog;
	struct time_range range;
	struct view_request how;
	bool net, colored, html;
};

static inline void assert_wrote(struct output *output, const char *expected)
{
	int fd = output->fd;
	byte_vec text;

	assert_int_equal(output_close(output), 0);
	text = contents_of(fd);
	assert_string_equal((char *)text.items, expected);
	vec_free(&text);
	close(fd);
}

static inline struct findings assert_view(const struct view *view, struct request request,
					  const char *const *scripts, const char *expected)
{
	struct output_style style = { request.colored ? COLORING_ALWAYS : COLORING_AUTO,
				      .html = request.html };
	struct trace_query query = { &request.filter, DEMANGLE_SIMPLE, request.net, request.range };
	struct output *output = output_open(empty_file(), &style);
	int fd = record_scripts(&request.catalog, scripts);
	struct findings findings = { 0 };
	struct trace *trace;

	assert_false(view->columns &&
		     columns_parse(view->columns, request.fields, &request.how.columns));
	assert_int_equal(trace_open(fd, "test", &query, &trace), 0);
	request.how.order.count = 1;
	view->show(trace, &request.how, output, &findings);
	assert_wrote(output, expected);
	trace_free(trace);
	close(fd);
	return findings;
}

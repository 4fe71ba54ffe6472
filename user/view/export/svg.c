/* A flame graph as one SVG file. It is a whole picture without its script, which adds the rest. */
#include <sys/param.h>

#include "user/base/text.h"
#include "user/view/export/exports.h"
#include "user/view/export/flame.h"
#include "user/view/export/web.h"
#include "user/view/wait_text.h"

#define MOST_FRAMES 100000

/* In pixels, and as web/flame.js has them. */
#define WIDTH 1200
#define MARGIN 12
#define HEADER_HEIGHT 84
#define ROW_HEIGHT 18
#define NARROWEST 0.05 /* percent */
#define NARROWEST_OUTLINED 0.2
#define NARROWEST_NAMED 2
#define SHADES 3

static void put_element(struct output *output, const char *name, const char *attributes,
			const char *text)
{
	output_format(output, "<%s%s>", name, attributes);
	output_quoted_text(output, QUOTE_MARKUP, text);
	output_format(output, "</%s>\n", name);
}

static double percent_of(const struct flame *flame, uint64_t time)
{
	return 100 * (double)time / (double)MAX(flame->frames.items[0].width, 1);
}

static bool is_drawn(const struct flame *flame, const struct flame_frame *frame)
{
	return frame->depth < FLAME_MOST_ROWS && percent_of(flame, frame->width) >= NARROWEST;
}

static void put_frame(struct output *output, const struct flame *flame,
		      const struct flame_frame *frame)
{
	bool is_bound = frame->sides[0].unobserved_ends || frame->sides[1].unobserved_ends;
	char *name = string_cut(frame->name, WEB_LONGEST_TEXT);

	output_text(output, "<svg class=\"frame ");
	if (flame->compares)
		output_format(output, "change%d", flame_change(frame) + FLAME_CHANGE_STEPS);
	else
		output_format(output, "%s shade%zu", frame_kind_names[frame->kind],
			      strlen(name) % SHADES);
	output_text(output, percent_of(flame, frame->width) < NARROWEST_OUTLINED ? " thin" : "");
	output_format(output, "%s\" x=\"%.3f%%\" y=\"%u\" width=\"%.3f%%\" height=\"%d\"><title>",
		      is_bound ? " bound" : "", percent_of(flame, frame->start),
		      frame->depth * ROW_HEIGHT, percent_of(flame, frame->width), ROW_HEIGHT);
	output_quoted_text(output, QUOTE_MARKUP, name);
	output_text(output, is_bound ? ": at least " : flame->is_sampled ? ": about " : ": ");
	output_text(output, duration_text(frame->sides[0].total).text);
	if (flame->compares) {
		output_text(output, " \u2192 ");
		output_text(output, duration_text(frame->sides[1].total).text);
	}
	output_text(output, "</title><rect width=\"100%\" height=\"100%\" rx=\"3\"/>");
	if (percent_of(flame, frame->width) >= NARROWEST_NAMED)
		put_element(output, "text", " x=\"5\" y=\"13\"", name);
	output_text(output, "</svg>\n");
	free(name);
}

static void put_key(struct output *output, int *x, const char *class, const char *text)
{
	output_format(output,
		      "<g class=\"%s\" transform=\"translate(%d 62)\">"
		      "<rect width=\"12\" height=\"12\" rx=\"3\"/>"
		      "<text x=\"17\" y=\"10\">%s</text></g>\n",
		      class, *x, text);
	*x += 14 + (*text ? 22 + 7 * (int)strlen(text) : 0);
}

static void put_legend(struct output *output, const struct flame *flame)
{
	static const char *const changes[2 * FLAME_CHANGE_STEPS + 1] = {
		[FLAME_CHANGE_STEPS - 1] = "less time",
		[FLAME_CHANGE_STEPS] = "within 5%",
		[2 * FLAME_CHANGE_STEPS] = "more time",
	};
	int x = MARGIN, kinds = flame->is_sampled ? FRAME_WAITING : FRAME_EVENT;

	output_text(output, "<g id=\"legend\">\n");
	for (size_t i = 0; flame->compares && i < ARRAY_SIZE(changes); i++) {
		char *class = text_format("change%zu", i);

		put_key(output, &x, class, changes[i] ?: "");
		free(class);
	}
	for (int kind = 0; !flame->compares && kind < kinds; kind++)
		put_key(output, &x, frame_kind_names[kind], frame_kind_names[kind]);
	output_text(output, "</g>\n");
}

static void put_header(struct output *output, const struct trace *trace, const struct trace *other)
{
	const char *program = text_file_name(trace_program(trace));
	char *about = other ? text_format("From %s to %s. A width is the time of both together.",
					  trace->name, other->name) :
			      text_copy(catalog_fact(trace->catalog, "cmdline") ?: "");
	char *cut = string_cut(about, WEB_LONGEST_TEXT);

	put_element(output, "title", "", program);
	output_format(output, "<style><![CDATA[\n%s%s]]></style>\n", web_theme_css, web_flame_css);
	output_text(output, "<rect id=\"paper\" width=\"100%\" height=\"100%\"/>\n");
	put_element(output, "text", " id=\"heading\" x=\"12\" y=\"28\"", program);
	put_element(output, "text", " id=\"status\" x=\"12\" y=\"50\"", cut);
	free(cut);
	free(about);
}

static void put_script(struct output *output, const struct flame *flame)
{
	struct string_table strings = { WEB_LONGEST_TEXT };

	output_format(output,
		      "<script id=\"data\" type=\"application/json\">{\"sampled\":%d,\"flame\":",
		      flame->is_sampled);
	flame_put_data(flame, output, &strings);
	output_text(output, ",\n\"strings\":");
	web_put_texts(output, strings.texts.items, strings.texts.count);
	output_format(output, "}</script>\n<script><![CDATA[\n%s%s%s]]></script>\n", web_basics_js,
		      web_flame_js, web_svg_js);
	string_table_free(&strings);
}

static void put_picture(struct output *output, const struct trace *trace, const struct trace *other,
			const struct flame *flame, const text_list *warnings)
{
	size_t top = HEADER_HEIGHT + warnings->count * ROW_HEIGHT, rows = 0;

	vec_each(frame, &flame->frames)
		rows = is_drawn(flame, frame) ? MAX(rows, frame->depth + 1) : rows;
	output_format(output,
		      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\">\n",
		      WIDTH, top + rows * ROW_HEIGHT + MARGIN);
	put_header(output, trace, other);
	put_legend(output, flame);
	for (size_t i = 0; i < warnings->count; i++) {
		char *place = text_format(" class=\"caveat\" x=\"%d\" y=\"%zu\"", MARGIN,
					  HEADER_HEIGHT + i * ROW_HEIGHT + ROW_HEIGHT / 2);

		put_element(output, "text", place, warnings->items[i]);
		free(place);
	}
	output_format(output, "<svg id=\"flame\" x=\"1%%\" y=\"%zu\" width=\"98%%\">\n", top);
	vec_each(frame, &flame->frames)
		if (is_drawn(flame, frame))
			put_frame(output, flame, frame);
	output_text(output, "</svg>\n");
	put_script(output, flame);
	output_text(output, "</svg>\n");
}

static void add_others_warnings(text_list *warnings, const struct trace *other)
{
	text_list own = { 0 };

	warnings_gather(&own, other, &(struct findings){ .hides_marks = true });
	vec_each(warning, &own)
		warnings_add(warnings, "%s: %s", other->name, *warning);
	text_list_free(&own);
}

static void show(struct trace *trace, const struct view_request *request, struct output *output,
		 struct findings *findings)
{
	text_list warnings = { 0 };
	struct flame flame = { 0 };

	flame_build(&flame, trace, request->other, findings);
	flame_prune(&flame, MOST_FRAMES);
	warnings_gather(&warnings, trace, findings);
	if (request->other)
		add_others_warnings(&warnings, request->other);
	warnings_add_kind(&warnings, trace);
	flame_add_warnings(&flame, &warnings);
	put_picture(output, trace, request->other, &flame, &warnings);
	text_list_free(&warnings);
	flame_free(&flame);
}

const struct view svg_view = { NULL, show };

/* One web page with everything about a trace. It needs no other file, and no network. */
#include <inttypes.h>
#include <sys/param.h>

#include "user/base/error.h"
#include "user/base/progress.h"
#include "user/base/text.h"
#include "user/model/stats/statistics.h"
#include "user/view/export/exports.h"
#include "user/view/export/flame.h"
#include "user/view/export/timeline.h"
#include "user/view/export/web.h"
#include "user/view/hints.h"
#include "user/view/wait_text.h"

/* With the scripts and styles, the page stays under 20,000,000 bytes. */
#define LARGEST_DATA 19500000
#define MOST_ROWS 50000
#define MOST_FRAMES 60000
#define MOST_FACTS 200

#define POLICY \
	"default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"

struct page {
	struct trace *trace;
	text_list warnings; /* of the trace, with the hints */
	const char *command_line;
	struct statistics statistics;
	struct flame flame;
	struct timeline timeline;
	size_t rows;
};

static int compare_totals(const void *left, const void *right)
{
	const struct function_statistics *a = left, *b = right;

	return compare_numbers(b->total.sum, a->total.sum) ?: strcmp(a->name, b->name);
}

/* Each part reads the trace anew, so the counts are reset for losses to count once. */
static void gather(struct page *page, const struct view_request *request, struct findings *findings)
{
	struct statistics *statistics = &page->statistics;
	struct trace *trace = page->trace;

	statistics_gather(statistics, trace);
	vec_sort(&statistics->functions, compare_totals);
	page->rows = MIN(statistics->functions.count, MOST_ROWS);
	trace->counts = (struct trace_counts){ 0 };
	flame_build(&page->flame, trace, NULL, findings);
	flame_prune(&page->flame, MOST_FRAMES);
	page->timeline.trace = trace;
	if (!trace->sampled) { /* a timeline would show samples as if they were calls */
		trace->counts = (struct trace_counts){ 0 };
		timeline_build(&page->timeline, trace, request);
		findings->waits = page->timeline.coverage;
		wait_coverage_find(&findings->waits, trace);
	}
	findings->overhead_percent = statistics_overhead_percent(statistics, trace->net);
	hints_weigh(findings, trace, statistics);
	hints_gather_with_warnings(&page->warnings, trace, request, findings);
}

static void list_omissions(const struct page *page, text_list *warnings)
{
	const struct timeline *timeline = &page->timeline;
	size_t rows = page->statistics.functions.count - page->rows;

	if (timeline->dropped_slices)
		warnings_add(warnings,
			     "to keep the page small, the timeline drops the %" PRIu64
			     " shortest calls, those under %s; -r or -F shows a part in full",
			     timeline->dropped_slices, duration_text(timeline->shortest).text);
	if (timeline->dropped_marks)
		warnings_add(warnings, "the timeline leaves out the last %" PRIu64 " marks of loss",
			     timeline->dropped_marks);
	flame_add_warnings(&page->flame, warnings);
	if (rows)
		warnings_add(warnings, "the table leaves out the %zu functions with the least time",
			     rows);
}

static void put_warnings(const struct page *page, struct output *output)
{
	size_t unprobed = page->trace->catalog->omissions.count;
	text_list warnings = { 0 };

	if (page->trace->sampled)
		warnings_add(&warnings, SAMPLES_WARNING);
	vec_each(warning, &page->warnings)
		vec_push(&warnings, text_copy(*warning));
	if (unprobed)
		warnings_add(&warnings,
			     "%zu function%s could not be probed; `uktrace info` says why",
			     unprobed, text_plural(unprobed));
	if (page->trace->net)
		warnings_add(&warnings, NET_WARNING ", but for those in the timeline");
	list_omissions(page, &warnings);
	web_put_texts(output, warnings.items, warnings.count);
	text_list_free(&warnings);
}

static void put_summary(const struct page *page, struct output *output)
{
	uint64_t calls = 0, tasks = 0, functions = 0, times[FRAME_KINDS] = { 0 };

	vec_each(function, &page->statistics.functions) {
		bool is_wait = trace_is_wait(page->trace, function->function);

		times[frame_kind_of(page->trace, function->function)] += function->self.sum;
		calls += is_wait ? 0 : function->calls;
		functions += !is_wait;
	}
	if (page->trace->sampled)
		calls = page->flame.frames.items[0].sides[0].calls;
	vec_each(task, &page->statistics.tasks)
		tasks += task->last != 0;
	output_format(output,
		      "{\"calls\":%" PRIu64 ",\"functions\":%" PRIu64 ",\"tasks\":%" PRIu64
		      ",\"lost\":%" PRIu64 ",\"gaps\":%" PRIu64 ",\"times\":",
		      calls, functions, tasks, warnings_lost_records(page->trace),
		      page->trace->counts.gaps);
	web_put_row(output, true, times, FRAME_EVENT);
	output_text(output, "}");
}

static void put_facts(const struct page *page, struct output *output, struct string_table *strings)
{
	const struct catalog *catalog = page->trace->catalog;

	for (size_t i = 0; i < MIN(catalog->facts.count, MOST_FACTS); i++) {
		uint64_t row[] = { string_table_add(strings, catalog->facts.items[i].name),
				   string_table_add(strings, catalog->facts.items[i].value) };

		web_put_row(output, !i, row, ARRAY_SIZE(row));
	}
}

static void put_functions(const struct page *page, struct output *output,
			  struct string_table *strings)
{
	for (size_t i = 0; i < page->rows; i++) {
		const struct function_statistics *function = &page->statistics.functions.items[i];
		const struct time_summary *total = &function->total;
		const char *losses = loss_text(losses_of_function(page->trace, function->function));
		uint64_t row[] = { string_table_add(strings, function->name),
				   string_table_add(strings, losses ?: ""),
				   frame_kind_of(page->trace, function->function),
				   total->sum,
				   function->self.sum,
				   function->calls,
				   total->sum_of_calls / MAX(function->calls, 1),
				   total->least,
				   total->most };
		size_t unknown =
			page->trace->sampled ? 3 : !function->calls + 2 * !function->whole_calls;

		web_put_row(output, !i, row, ARRAY_SIZE(row) - unknown);
	}
}

static void put_data(struct page *page, struct output *output)
{
	struct string_table strings = { WEB_LONGEST_TEXT };

	string_table_add(&strings, "");
	output_format(output, "{\"sampled\":%d,\"command\":%u,\"summary\":", page->flame.is_sampled,
		      string_table_add(&strings, page->command_line));
	put_summary(page, output);
	output_text(output, ",\n\"caveats\":");
	put_warnings(page, output);
	output_text(output, ",\n\"facts\":[");
	put_facts(page, output, &strings);
	output_text(output, "],\n\"functions\":[");
	put_functions(page, output, &strings);
	output_text(output, "],\n\"flame\":");
	flame_put_data(&page->flame, output, &strings);
	output_text(output, ",\n\"timeline\":");
	timeline_put_data(&page->timeline, output, &strings);
	output_text(output, ",\n\"strings\":");
	web_put_texts(output, strings.texts.items, strings.texts.count);
	output_text(output, "}");
	string_table_free(&strings);
}

/* Scales a count down to fit LARGEST_DATA. Parts of up to 500 items are left whole. */
static size_t shrunk(size_t count, size_t size)
{
	const size_t harmless = 500;

	return MAX(MIN(count, harmless), (size_t)(0.9 * (double)count * LARGEST_DATA / size));
}

/* Writes the data, and prunes until it fits: the size of the texts is known only by writing. */
static const char *fit_data(struct page *page, struct output *memory, size_t *size)
{
	for (;;) {
		const char *data;

		put_data(page, memory);
		data = output_take(memory, size);
		if (*size <= LARGEST_DATA)
			return data;
		page->rows = shrunk(page->rows, *size);
		flame_prune(&page->flame, shrunk(page->flame.frames.count, *size));
		timeline_prune(&page->timeline, shrunk(page->timeline.slices.count, *size),
			       shrunk(page->timeline.marks.count, *size));
	}
}

static void put_page(struct page *page, struct output *output)
{
	char *title = string_cut(text_file_name(trace_program(page->trace)), WEB_LONGEST_TEXT);
	struct output *memory = output_open_memory();
	size_t size;
	const char *data = fit_data(page, memory, &size);

	output_text(output,
		    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		    "<meta http-equiv=\"Content-Security-Policy\" content=\"" POLICY "\">\n"
		    "<meta name=\"viewport\" content=\"width=device-width\">\n"
		    "<link rel=\"icon\" href=\"data:,\">\n<title>");
	output_quoted_text(output, QUOTE_MARKUP, title);
	output_format(output, "</title>\n<style>\n%s%s%s</style>\n</head>\n<body>\n%s",
		      web_theme_css, web_flame_css, web_page_css, web_page_html);
	output_text(output, "<script id=\"data\" type=\"application/json\">");
	output_bytes(output, data, size);
	output_format(output, "</script>\n<script>\n%s%s%s%s%s%s%s</script>\n</body>\n</html>\n",
		      web_basics_js, web_flame_js, web_lanes_js, web_timeline_js, web_painter_js,
		      web_table_js, web_page_js);
	output_close(memory);
	free(title);
}

static void show(struct trace *trace, const struct view_request *request, struct output *output,
		 struct findings *findings)
{
	struct page page = { trace, .command_line = request->command_line ?: "" };
	text_list omissions = { 0 };

	gather(&page, request, findings);
	progress_end();
	put_page(&page, output);
	list_omissions(&page, &omissions);
	vec_each(omission, &omissions)
		notice("%s", *omission);
	text_list_free(&omissions);
	text_list_free(&page.warnings);
	statistics_free(&page.statistics);
	flame_free(&page.flame);
	timeline_free(&page.timeline);
}

const struct view page_view = { NULL, show };

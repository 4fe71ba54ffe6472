/* What --sample recorded: as a flat profile, and as folded stacks for a flame graph. */
#include <inttypes.h>
#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/text.h"
#include "user/model/stats/profile.h"
#include "user/store/event_values/samples.h"
#include "user/view/output/screen_lines.h"
#include "user/view/text/views.h"

#define RULE "===================="
#define WIDEST_SYMBOL 44

/* A row names this many callers at most, each with at least a tenth of its time but the first. */
#define MOST_CALLERS 3
#define LEAST_CALLER_SHARE 10

/* The symbols below the threshold are summed up in a row, so that the percentages still add up. */
struct table_of_samples {
	struct profile profile;
	VEC(struct profile_place) rows;
	const char *clock;
	uint64_t lost;
	bool is_beside_tracing;
	bool has_totals; /* and callers; a recording of format 2 reads as it did, without */
};

static double percent_of(struct profile_weight whole, struct profile_weight part)
{
	return whole.time ? 100.0 * (double)part.time / (double)whole.time : 0;
}

static double seconds_of(struct profile_weight weight)
{
	return (double)weight.time / SECOND;
}

static int compare_rows(const void *left, const void *right)
{
	const struct profile_place *a = left, *b = right;
	int by_time = compare_numbers(b->own.time, a->own.time) ?:
			      compare_numbers(b->total.time, a->total.time);

	return by_time ?: strcmp(a->name, b->name) ?: compare_numbers(a->address, b->address);
}

static void choose_rows(struct table_of_samples *table, double threshold)
{
	const struct profile *profile = &table->profile;
	const struct profile_place *unknown = &profile->places.items[profile->unknown];
	struct profile_place minor = { "[below the threshold]", "" };

	vec_each(place, &profile->places) {
		struct profile_weight weight = table->has_totals ? place->total : place->own;

		if (place == unknown || !weight.samples)
			continue;
		if (percent_of(profile->whole, weight) < 100 * threshold)
			profile_weight_add(&minor.own, place->own);
		else
			vec_push(&table->rows, *place);
	}
	vec_sort(&table->rows, compare_rows);
	minor.total = minor.own;
	if (minor.own.samples)
		vec_push(&table->rows, minor);
	vec_push(&table->rows, *unknown);
}

static size_t count_main_callers(const struct profile_place *row)
{
	size_t count = MIN(row->callers.count, MOST_CALLERS);

	while (count > 1 &&
	       row->callers.items[count - 1].weight.time < row->total.time / LEAST_CALLER_SHARE)
		count--;
	return count;
}

/* As `parse 70%, main 30%`. The caller frees it. */
static char *callers_text(const struct profile *profile, const struct profile_place *row)
{
	char *text = text_copy("");

	for (size_t i = 0; i < count_main_callers(row); i++)
		sentence_add(&text,
			     text_format("%s%s %.0f%%", i ? ", " : "",
					 profile->places.items[row->callers.items[i].place].name,
					 percent_of(row->total, row->callers.items[i].weight)));
	return text;
}

static const char *named_caller_of(const struct profile *profile, const struct profile_place *row)
{
	return row->named_callers.count ?
		       profile->places.items[row->named_callers.items[0].place].name :
		       NULL;
}

static void put_header(struct output *output, const struct table_of_samples *table)
{
	const struct profile *profile = &table->profile;

	output_format(output, "# samples: %" PRIu64 " (%.3f s, %s)\n", profile->whole.samples,
		      seconds_of(profile->whole), table->clock);
	output_format(output, "# sample period: %.3f ms (%.0f Hz)",
		      (double)profile->period / MILLISECOND,
		      (double)SECOND / (double)profile->period);
	if (profile->longest_period > profile->period)
		output_format(output, ", and at times up to %.3f ms",
			      (double)profile->longest_period / MILLISECOND);
	output_text(output, "\n");
	vec_each(segment, &profile->segments)
		if (segment->weight.samples)
			output_format(output,
				      "# segment: 0x%08" PRIx64 "-0x%08" PRIx64 " %6.2f%%  %s\n",
				      segment->start, segment->end,
				      percent_of(profile->whole, segment->weight), segment->module);
	if (table->is_beside_tracing)
		output_text(
			output,
			"# the cost of tracing is included; record --engine=none only samples\n");
}

static size_t symbol_width(const struct profile_place *row)
{
	return strlen(row->name) +
	       (row->is_symbol ? strlen("  ()") + strlen(text_file_name(row->module)) : 0);
}

static void put_text_totals(struct output *output, const struct profile *profile,
			    const struct profile_place *row, size_t width)
{
	char *callers = callers_text(profile, row);

	output_spaces(output, width - MIN(width, symbol_width(row)));
	output_format(output, "  %6.2f%%  %9.3f", percent_of(profile->whole, row->total),
		      seconds_of(row->total));
	if (*callers)
		output_format(output, "  %s", callers);
	if (row->named_callers.count &&
	    row->named_callers.items[0].place != row->callers.items[0].place)
		output_format(output, "; under %s", named_caller_of(profile, row));
	free(callers);
}

static void put_text_row(struct output *output, const struct profile *profile,
			 const struct profile_place *row)
{
	if (row->is_symbol)
		output_format(output, "  0x%08" PRIx64, row->address);
	else
		output_spaces(output, 12);
	output_format(output, "  %6.2f%%  %8" PRIu64 "  %9.3f  %s",
		      percent_of(profile->whole, row->own), row->own.samples, seconds_of(row->own),
		      row->name);
	if (row->is_symbol) {
		output_color(output, COLOR_GRAY);
		output_format(output, "  (%s)", text_file_name(row->module));
		output_color(output, COLOR_RESET);
	}
}

static void put_text(struct output *output, const struct table_of_samples *table)
{
	size_t width = strlen(RULE);

	vec_each(row, &table->rows)
		width = MAX(width, MIN(symbol_width(row), WIDEST_SYMBOL));
	put_header(output, table);
	output_text(output, "     Address  Percent     Count    Seconds  Symbol");
	if (table->has_totals)
		output_format(output, "%*s    Total    Total s  Callers",
			      (int)(width - strlen("Symbol")), "");
	output_text(output, "\n  ==========  =======  ========  =========  " RULE);
	if (table->has_totals)
		output_format(output, "%*s  =======  =========  " RULE, (int)(width - strlen(RULE)),
			      "");
	output_text(output, "\n");
	vec_each(row, &table->rows) {
		put_text_row(output, &table->profile, row);
		if (table->has_totals)
			put_text_totals(output, &table->profile, row, width);
		output_text(output, "\n");
	}
}

static void put_csv_weight(struct output *output, const struct profile *profile,
			   struct profile_weight weight)
{
	output_format(output, ",%.2f,%" PRIu64 ",%.6f,", percent_of(profile->whole, weight),
		      weight.samples, seconds_of(weight));
}

static void put_csv_totals(struct output *output, const struct profile *profile,
			   const struct profile_place *row)
{
	char *callers = callers_text(profile, row);

	put_csv_weight(output, profile, row->total);
	output_csv_field(output, callers);
	output_text(output, ",");
	output_csv_field(output, named_caller_of(profile, row) ?: "");
	free(callers);
}

static void put_csv(struct output *output, const struct table_of_samples *table)
{
	output_format(output, "#Address,Percent,Count,Seconds,Symbol,Module%s\n",
		      table->has_totals ?
			      ",Total percent,Total count,Total seconds,Callers,Named caller" :
			      "");
	vec_each(row, &table->rows) {
		if (row->is_symbol)
			output_format(output, "0x%" PRIx64, row->address);
		put_csv_weight(output, &table->profile, row->own);
		output_csv_field(output, row->name);
		output_text(output, ",");
		output_csv_field(output, row->module);
		if (table->has_totals)
			put_csv_totals(output, &table->profile, row);
		output_text(output, "\n");
	}
}

static void put_member(struct output *output, const char *before, const char *text)
{
	output_format(output, "%s:\"", before);
	output_quoted_text(output, QUOTE_JSON, text);
	output_text(output, "\"");
}

static void put_json_segments(struct output *output, const struct profile *profile)
{
	const char *separator = "";

	vec_each(segment, &profile->segments) {
		if (!segment->weight.samples)
			continue;
		output_format(output,
			      "%s\n{\"start\":\"0x%" PRIx64 "\",\"end\":\"0x%" PRIx64
			      "\",\"count\":%" PRIu64,
			      separator, segment->start, segment->end, segment->weight.samples);
		put_member(output, ",\"module\"", segment->module);
		output_text(output, "}");
		separator = ",";
	}
}

static void put_json_weight(struct output *output, const char *prefix, struct profile_weight whole,
			    struct profile_weight weight)
{
	output_format(output, ",\"%spercent\":%.2f,\"%scount\":%" PRIu64 ",\"%sseconds\":%.6f",
		      prefix, percent_of(whole, weight), prefix, weight.samples, prefix,
		      seconds_of(weight));
}

static void put_json_row(struct output *output, const struct profile *profile,
			 const struct profile_place *row)
{
	put_member(output, "\n{\"symbol\"", row->name);
	put_member(output, ",\"module\"", row->module);
	if (row->is_symbol)
		output_format(output, ",\"address\":\"0x%" PRIx64 "\"", row->address);
	else
		output_text(output, ",\"address\":null");
	put_json_weight(output, "", profile->whole, row->own);
	put_json_weight(output, "total_", profile->whole, row->total);
	output_text(output, ",\"callers\":[");
	for (size_t i = 0; i < count_main_callers(row); i++) {
		put_member(output, i ? ",{\"symbol\"" : "{\"symbol\"",
			   profile->places.items[row->callers.items[i].place].name);
		put_json_weight(output, "", row->total, row->callers.items[i].weight);
		output_text(output, "}");
	}
	output_text(output, "]");
	if (row->named_callers.count)
		put_member(output, ",\"named_caller\"", named_caller_of(profile, row));
	output_text(output, "}");
}

static void put_json(struct output *output, const struct table_of_samples *table)
{
	const struct profile *profile = &table->profile;

	output_format(output, "{\"samples\":%" PRIu64 ",\"lost\":%" PRIu64 ",\"period\":%" PRIu64,
		      profile->whole.samples, table->lost, profile->period);
	put_member(output, ",\"clock\"", table->clock);
	output_format(output, ",\"seconds\":%.6f,\"segments\":[", seconds_of(profile->whole));
	put_json_segments(output, profile);
	output_text(output, "\n],\"rows\":[");
	vec_each(row, &table->rows) {
		output_text(output, row == table->rows.items ? "" : ",");
		put_json_row(output, profile, row);
	}
	output_text(output, "\n]}\n");
}

static void show_report(struct trace *trace, const struct view_request *request,
			struct output *output, struct findings *findings)
{
	const struct catalog *catalog = trace->sampled->catalog;
	struct table_of_samples table = {
		.clock = catalog_fact(catalog, FACT_SAMPLE_CLOCK) ?: "",
		.lost = catalog_number(catalog, PROPERTY_LOST_SAMPLES),
		.is_beside_tracing = !catalog_number(catalog, PROPERTY_NO_ENGINE),
		.has_totals = reader_version(trace->sampled->reader) >= 3,
	};

	profile_build(&table.profile, trace);
	choose_rows(&table, request->threshold);
	if (request->format == TABLE_CSV)
		put_csv(output, &table);
	else if (request->format == TABLE_JSON)
		put_json(output, &table);
	else if (table.profile.period)
		put_text(output, &table);
	findings->is_empty = !table.profile.whole.samples;
	vec_free(&table.rows);
	profile_free(&table.profile);
}

/* A sample of a longer period than the recording's counts as several. */
static void show_stacks(struct trace *trace,
			const struct view_request *request __attribute__((unused)),
			struct output *output, struct findings *findings)
{
	struct profile profile = { 0 };
	uint64_t period;

	profile_build(&profile, trace);
	period = MAX(profile.period, 1);
	vec_each(stack, &profile.stacks) {
		vec_each(place, &stack->places) {
			output_quoted_text(output, QUOTE_STACK, profile.places.items[*place].name);
			output_text(output, place == vec_last(&stack->places) ? " " : ";");
		}
		output_format(output, "%" PRIu64 "\n",
			      MAX((stack->weight.time + period / 2) / period, 1));
	}
	findings->is_empty = !profile.whole.samples;
	profile_free(&profile);
}

const struct view sample_report_view = { NULL, show_report };
const struct view sample_stacks_view = { NULL, show_stacks };

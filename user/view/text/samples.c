/* What --sample recorded: as a flat profile, and as folded stacks for a flame graph. */
#include <inttypes.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/text.h"
#include "user/model/stats/profile.h"
#include "user/view/text/views.h"

#define RULE "===================="

/* The symbols below the threshold are summed up in a row, so that the percentages still add up. */
struct table_of_samples {
	struct profile profile;
	VEC(struct profile_place) rows;
	const char *clock;
	uint64_t lost;
	bool is_beside_tracing;
};

static double percent_of(const struct profile *profile, uint64_t samples)
{
	return profile->samples ? 100.0 * (double)samples / (double)profile->samples : 0;
}

static double seconds_of(const struct profile *profile, uint64_t samples)
{
	return (double)samples * (double)profile->period / SECOND;
}

static int compare_rows(const void *left, const void *right)
{
	const struct profile_place *a = left, *b = right;

	return compare_numbers(b->own, a->own)	?:
		       strcmp(a->name, b->name) ?:
						  compare_numbers(a->address, b->address);
}

static void choose_rows(struct table_of_samples *table, double threshold)
{
	struct profile_place minor = { "[below the threshold]", "" }, unknown = { "[unknown]", "" };

	vec_each(place, &table->profile.places) {
		if (place->is_unknown)
			unknown.own += place->own;
		else if (percent_of(&table->profile, place->own) < 100 * threshold)
			minor.own += place->own;
		else if (place->own)
			vec_push(&table->rows, *place);
	}
	vec_sort(&table->rows, compare_rows);
	if (minor.own)
		vec_push(&table->rows, minor);
	vec_push(&table->rows, unknown);
}

static void put_header(struct output *output, const struct table_of_samples *table)
{
	const struct profile *profile = &table->profile;

	output_format(output, "# samples: %" PRIu64 " (%.3f s, %s)\n", profile->samples,
		      seconds_of(profile, profile->samples), table->clock);
	output_format(output, "# sample period: %.3f ms (%.0f Hz)\n",
		      (double)profile->period / MILLISECOND,
		      (double)SECOND / (double)profile->period);
	vec_each(segment, &profile->segments)
		if (segment->samples)
			output_format(output,
				      "# segment: 0x%08" PRIx64 "-0x%08" PRIx64 " %6.2f%%  %s\n",
				      segment->start, segment->end,
				      percent_of(profile, segment->samples), segment->module);
	if (table->is_beside_tracing)
		output_text(
			output,
			"# the cost of tracing is included; record --engine=none only samples\n");
}

static void put_text(struct output *output, const struct table_of_samples *table)
{
	const struct profile *profile = &table->profile;

	put_header(output, table);
	output_text(output, "     Address  Percent     Count    Seconds  Symbol\n"
			    "  ==========  =======  ========  =========  " RULE "\n");
	vec_each(row, &table->rows) {
		if (row->is_symbol)
			output_format(output, "  0x%08" PRIx64, row->address);
		else
			output_spaces(output, 12);
		output_format(output, "  %6.2f%%  %8" PRIu64 "  %9.3f  %s",
			      percent_of(profile, row->own), row->own,
			      seconds_of(profile, row->own), row->name);
		if (row->is_symbol) {
			output_color(output, COLOR_GRAY);
			output_format(output, "  (%s)", text_file_name(row->module));
			output_color(output, COLOR_RESET);
		}
		output_text(output, "\n");
	}
}

static void put_csv(struct output *output, const struct table_of_samples *table)
{
	output_text(output, "#Address,Percent,Count,Seconds,Symbol,Module\n");
	vec_each(row, &table->rows) {
		if (row->is_symbol)
			output_format(output, "0x%" PRIx64, row->address);
		output_format(output, ",%.2f,%" PRIu64 ",%.6f,",
			      percent_of(&table->profile, row->own), row->own,
			      seconds_of(&table->profile, row->own));
		output_csv_field(output, row->name);
		output_text(output, ",");
		output_csv_field(output, row->module);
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
		if (!segment->samples)
			continue;
		output_format(output,
			      "%s\n{\"start\":\"0x%" PRIx64 "\",\"end\":\"0x%" PRIx64
			      "\",\"count\":%" PRIu64,
			      separator, segment->start, segment->end, segment->samples);
		put_member(output, ",\"module\"", segment->module);
		output_text(output, "}");
		separator = ",";
	}
}

static void put_json(struct output *output, const struct table_of_samples *table)
{
	const struct profile *profile = &table->profile;

	output_format(output, "{\"samples\":%" PRIu64 ",\"lost\":%" PRIu64 ",\"period\":%" PRIu64,
		      profile->samples, table->lost, profile->period);
	put_member(output, ",\"clock\"", table->clock);
	output_text(output, ",\"segments\":[");
	put_json_segments(output, profile);
	output_text(output, "\n],\"rows\":[");
	vec_each(row, &table->rows) {
		put_member(output, row == table->rows.items ? "\n{\"symbol\"" : ",\n{\"symbol\"",
			   row->name);
		put_member(output, ",\"module\"", row->module);
		if (row->is_symbol)
			output_format(output, ",\"address\":\"0x%" PRIx64 "\"", row->address);
		else
			output_text(output, ",\"address\":null");
		output_format(output, ",\"percent\":%.2f,\"count\":%" PRIu64 ",\"seconds\":%.6f}",
			      percent_of(profile, row->own), row->own,
			      seconds_of(profile, row->own));
	}
	output_text(output, "\n]}\n");
}

static void tell_of_gaps(const struct trace *trace, const struct profile *profile)
{
	uint64_t lost = catalog_number(trace->catalog, PROPERTY_LOST_SAMPLES);

	if (!profile->period)
		notice("%s has no samples; make it with `uktrace record --sample`", trace->name);
	else if (!profile->samples)
		notice("no sample was taken: the tasks shown ran for less than one period");
	if (lost)
		notice("%" PRIu64 " samples were lost, so the times are too low", lost);
}

static void show_report(struct trace *trace, const struct view_request *request,
			struct output *output, struct findings *findings __attribute__((unused)))
{
	struct table_of_samples table = {
		.clock = catalog_fact(trace->catalog, FACT_SAMPLE_CLOCK) ?: "",
		.lost = catalog_number(trace->catalog, PROPERTY_LOST_SAMPLES),
		.is_beside_tracing = !catalog_number(trace->catalog, PROPERTY_NO_ENGINE),
	};

	profile_build(&table.profile, trace);
	choose_rows(&table, request->threshold);
	if (request->format == TABLE_CSV)
		put_csv(output, &table);
	else if (request->format == TABLE_JSON)
		put_json(output, &table);
	else if (table.profile.period)
		put_text(output, &table);
	tell_of_gaps(trace, &table.profile);
	vec_free(&table.rows);
	profile_free(&table.profile);
}

static void show_stacks(struct trace *trace,
			const struct view_request *request __attribute__((unused)),
			struct output *output, struct findings *findings __attribute__((unused)))
{
	struct profile profile = { 0 };

	profile_build(&profile, trace);
	vec_each(stack, &profile.stacks) {
		vec_each(place, &stack->places) {
			output_quoted_text(output, QUOTE_STACK, profile.places.items[*place].name);
			output_text(output, place == vec_last(&stack->places) ? " " : ";");
		}
		output_format(output, "%" PRIu64 "\n", stack->samples);
	}
	tell_of_gaps(trace, &profile);
	profile_free(&profile);
}

const struct view sample_report_view = { NULL, show_report };
const struct view sample_stacks_view = { NULL, show_stacks };

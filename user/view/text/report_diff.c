#include "user/view/text/report_diff.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "user/base/clock.h"

#define SEPARATOR "   "
#define RULE "==================================="
#define COMPACT_WIDTH 11
#define FULL_WIDTH 32
#define FULL_TIME_WIDTH 35
#define LARGEST_PERCENTAGE 999.99

struct pair {
	struct figure_row sides[2];
};

struct comparison {
	struct output *output;
	const struct view_request *request;
	const struct column *columns;
	VEC(struct pair) pairs;
};

static void add_side(struct comparison *comparison, struct text_set *names,
		     const struct figure_table *table, int side)
{
	vec_each(row, &table->rows) {
		uint32_t number = text_set_add(names, row->name, comparison->pairs.count);
		struct figure_row absent = { row->name, row->source };

		if (number >= comparison->pairs.count)
			vec_push(&comparison->pairs, { { absent, absent } });
		comparison->pairs.items[number].sides[side] = *row;
	}
}

static uint64_t figure(const struct pair *pair, int side, unsigned column)
{
	return pair->sides[side].figures[column] == NO_DURATION ? 0 :
								  pair->sides[side].figures[column];
}

static int64_t difference(const struct pair *pair, unsigned column)
{
	return (int64_t)(figure(pair, 1, column) - figure(pair, 0, column));
}

static double percentage(const struct pair *pair, unsigned column)
{
	return figure(pair, 0, column) ?
		       100 * (double)difference(pair, column) / (double)figure(pair, 0, column) :
		       0;
}

static double rank(const struct diff_policy *policy, const struct pair *pair, unsigned column)
{
	double change =
		policy->in_percent ? percentage(pair, column) : (double)difference(pair, column);

	return policy->is_signed ? change : fabs(change);
}

static int compare_pairs(const void *left, const void *right, void *context)
{
	const struct view_request *request = context;
	const struct pair *a = left, *b = right;
	unsigned side = request->policy.sort_column;

	if (side < 2)
		return figure_rows_compare(&a->sides[side], &b->sides[side], &request->order);
	for (size_t i = 0; i < request->order.count && request->order.keys[i] != BY_NAME; i++) {
		unsigned key = request->order.keys[i];
		int result = compare_numbers(rank(&request->policy, b, key),
					     rank(&request->policy, a, key));

		if (result)
			return result;
	}
	return strcmp(a->sides[0].name, b->sides[0].name);
}

static void put_change(struct output *output, int64_t change, const char *text, size_t width)
{
	output_spaces(output, width > strlen(text) ? width - strlen(text) : 0);
	if (change)
		output_colored(output, change > 0 ? COLOR_RED : COLOR_BLUE, text);
	else
		output_text(output, text);
}

static void put_time_change(struct output *output, int64_t change)
{
	static const struct {
		const char *name;
		uint64_t length, part;
	} units[] = {
		{ "us", MICROSECOND, 1 },
		{ "ms", MILLISECOND, MICROSECOND },
		{ " s", SECOND, MILLISECOND },
		{ " m", 60 * SECOND, SECOND },
		{ " h", 3600 * SECOND, 60 * SECOND },
	};
	uint64_t size = change < 0 ? -(uint64_t)change : (uint64_t)change;
	size_t i = 0;
	char text[64];

	while (i + 1 < ARRAY_SIZE(units) && size >= units[i + 1].length)
		i++;
	snprintf(text, sizeof(text), "%c%" PRIu64 ".%03" PRIu64, change < 0 ? '-' : '+',
		 size / units[i].length, size % units[i].length / units[i].part);
	put_change(output, change, change ? text : "0", COMPACT_WIDTH - 3);
	output_format(output, " %s", units[i].name);
}

static void put_percentage(struct output *output, const struct pair *pair, unsigned column,
			   size_t width)
{
	double percent = percentage(pair, column);
	char text[32];

	snprintf(text, sizeof(text), "%+.2f%%",
		 percent < LARGEST_PERCENTAGE ? percent : LARGEST_PERCENTAGE);
	if (figure(pair, 0, column) && figure(pair, 1, column))
		put_change(output, difference(pair, column), text, width);
	else
		output_padded(output, "N/A ", width);
}

static void put_sides(const struct comparison *comparison, const struct pair *pair, unsigned column)
{
	const struct column *about = &comparison->columns[column];

	for (int side = 0; side < 2; side++) {
		if (about->unit == UNIT_COUNT)
			output_decimal(comparison->output, figure(pair, side, column),
				       DURATION_WIDTH - side);
		else if (figure(pair, side, column))
			column_put_figure(comparison->output, about, figure(pair, side, column));
		else
			output_padded(comparison->output, "-", DURATION_WIDTH);
		output_text(comparison->output, "  ");
	}
}

static void put_cell(const struct comparison *comparison, const struct pair *pair, unsigned column)
{
	const struct diff_policy *policy = &comparison->request->policy;
	enum unit unit = comparison->columns[column].unit;
	int64_t change = difference(pair, column);
	char text[32];

	output_text(comparison->output, SEPARATOR);
	if (policy->is_full)
		put_sides(comparison, pair, column);
	if (unit == UNIT_COUNT) {
		snprintf(text, sizeof(text), "%+" PRId64, change);
		put_change(comparison->output, change, text, policy->is_full ? 9 : COMPACT_WIDTH);
	} else if (policy->in_percent) {
		put_percentage(comparison->output, pair, column,
			       policy->is_full ? 8 : COMPACT_WIDTH);
	} else if (unit == UNIT_PERCENT) {
		snprintf(text, sizeof(text), "%+.2f%%", (double)change / 100);
		put_change(comparison->output, change, text, COMPACT_WIDTH);
	} else {
		put_time_change(comparison->output, change);
	}
}

static int width_of(const struct diff_policy *policy, const struct column *column)
{
	if (!policy->is_full)
		return COMPACT_WIDTH;
	return policy->in_percent || column->unit == UNIT_COUNT ? FULL_WIDTH : FULL_TIME_WIDTH;
}

static void put_titles(const struct comparison *comparison, bool has_sources)
{
	const struct diff_policy *policy = &comparison->request->policy;
	const char *suffix = policy->is_full ? " (diff)" : "";

	for (column_set left = comparison->request->columns; left; left &= left - 1) {
		const struct column *column = &comparison->columns[__builtin_ctz(left)];

		output_format(comparison->output, SEPARATOR "%*s%s",
			      width_of(policy, column) - (int)strlen(suffix), column->title,
			      suffix);
	}
	output_format(comparison->output, SEPARATOR "Function%s\n", has_sources ? " [Source]" : "");
	for (column_set left = comparison->request->columns; left; left &= left - 1)
		output_format(comparison->output, SEPARATOR "%.*s",
			      width_of(policy, &comparison->columns[__builtin_ctz(left)]), RULE);
	output_format(comparison->output, SEPARATOR "%.20s\n", RULE);
}

static void put_origin(struct output *output, const char *label, const struct trace *trace)
{
	output_format(output, "#  %s: ", label);
	output_quoted_text(output, QUOTE_TERMINAL, trace->name);
	output_format(output, "\t(from %s)\n", catalog_fact(trace->catalog, "cmdline") ?: "?");
}

void report_put_differences(struct output *output, const struct trace *trace,
			    const struct view_request *request, const struct figure_table *base,
			    const struct figure_table *other)
{
	struct comparison comparison = { output, request, base->columns };
	struct text_set names = { 0 };

	vec_reserve(&comparison.pairs, base->rows.count);
	add_side(&comparison, &names, base, 0);
	add_side(&comparison, &names, other, 1);
	if (comparison.pairs.count)
		qsort_r(comparison.pairs.items, comparison.pairs.count, sizeof(struct pair),
			compare_pairs, (void *)request);
	output_text(output, "#\n# uktrace diff\n");
	put_origin(output, "[0] base", trace);
	put_origin(output, "[1] diff", request->other);
	output_text(output, "#\n");
	if (request->columns)
		put_titles(&comparison, base->has_sources);
	vec_each(pair, &comparison.pairs) {
		for (column_set left = request->columns; left; left &= left - 1)
			put_cell(&comparison, pair, __builtin_ctz(left));
		output_text(output, SEPARATOR);
		pair->sides[0].losses = losses_join(pair->sides[0].losses, pair->sides[1].losses);
		figure_row_put_name(output, &pair->sides[0], 0);
	}
	text_set_free(&names);
	vec_free(&comparison.pairs);
}

/* A row of statistics for each function, the one with the most total time first. */
#include "user/model/statistics.h"
#include "user/view/view.h"

#define SEPARATOR "  "
#define COUNT_WIDTH 10

/* The row that the cells are made from. Its times may be NO_DURATION. */
struct report_line {
	struct report_times {
		uint64_t sum, mean, least, most;
	} total, self;
	uint64_t calls, size;
};

#define DURATION_CELL(name, member)                                                 \
	static void name(struct output *output, const void *row)                    \
	{                                                                           \
		output_duration(output, ((const struct report_line *)row)->member); \
	}

DURATION_CELL(put_total, total.sum)
DURATION_CELL(put_total_mean, total.mean)
DURATION_CELL(put_total_least, total.least)
DURATION_CELL(put_total_most, total.most)
DURATION_CELL(put_self, self.sum)
DURATION_CELL(put_self_mean, self.mean)
DURATION_CELL(put_self_least, self.least)
DURATION_CELL(put_self_most, self.most)

static void put_calls(struct output *output, const void *row)
{
	output_decimal(output, ((const struct report_line *)row)->calls, COUNT_WIDTH);
}

static void put_size(struct output *output, const void *row)
{
	output_decimal(output, ((const struct report_line *)row)->size, COUNT_WIDTH);
}

static const struct column report_columns[] = {
	{ "total", "Total time", put_total, true },
	{ "total-avg", " Total avg", put_total_mean },
	{ "total-min", " Total min", put_total_least },
	{ "total-max", " Total max", put_total_most },
	{ "self", " Self time", put_self, true },
	{ "self-avg", "  Self avg", put_self_mean },
	{ "self-min", "  Self min", put_self_least },
	{ "self-max", "  Self max", put_self_most },
	{ "call", "     Calls", put_calls, true },
	{ "size", "      Size", put_size },
	{ NULL },
};

static void put_header(struct output *output, column_set columns)
{
	columns_put_titles(output, report_columns, columns, SEPARATOR);
	output_text(output, SEPARATOR "Function\n");
	for (int left = __builtin_popcount(columns); left; left--)
		output_text(output, SEPARATOR "==========");
	output_text(output, SEPARATOR "====================\n");
}

static struct report_times times_of(const struct function_statistics *function,
				    const struct time_summary *summary, bool net)
{
	struct report_times times = { duration_to_show(summary->sum, net), NO_DURATION, NO_DURATION,
				      NO_DURATION };

	if (function->calls)
		times.mean = duration_to_show(summary->sum_of_calls / function->calls, net);
	if (function->whole_calls) {
		times.least = duration_to_show(summary->least, net);
		times.most = duration_to_show(summary->most, net);
	}
	return times;
}

static void put_row(struct output *output, column_set columns,
		    const struct function_statistics *function, bool net)
{
	struct report_line line = {
		.total = times_of(function, &function->total, net),
		.self = times_of(function, &function->self, net),
		.calls = function->calls,
		.size = function->size,
	};

	columns_put_cells(output, report_columns, columns, SEPARATOR, &line);
	output_format(output, SEPARATOR "%s\n", function->name);
}

static int compare_totals(const void *left, const void *right)
{
	const struct function_statistics *a = left, *b = right;

	return compare_numbers(b->total.sum, a->total.sum) ?: strcmp(a->name, b->name);
}

static unsigned overhead_percent(const struct statistics *statistics)
{
	if (statistics->overhead >= statistics->time)
		return statistics->time ? 100 : 0;
	return (unsigned)(100 * (double)statistics->overhead / (double)statistics->time);
}

static void show(struct trace *trace, column_set columns, struct output *output,
		 struct findings *findings)
{
	struct statistics statistics = { 0 };

	statistics_gather(&statistics, trace);
	vec_sort(&statistics.functions, compare_totals);
	if (columns)
		put_header(output, columns);
	vec_each(function, &statistics.functions)
		put_row(output, columns, function, trace->net);
	*findings = (struct findings){
		.is_empty = !statistics.functions.count,
		.hides_marks = true,
		.lower_bounds = statistics.unobserved_ends,
		.overhead_percent = trace->net ? 0 : overhead_percent(&statistics),
	};
	statistics_free(&statistics);
}

const struct view report_view = { report_columns, show };

/* A row of statistics for each function, or for each task. */
#include "user/view/text/report.h"

#include <sys/param.h>

#include "user/base/text.h"
#include "user/model/lookup/budget_drops.h"
#include "user/model/stats/statistics.h"
#include "user/store/task_reader.h"
#include "user/view/hints.h"
#include "user/view/text/column_tables.h"
#include "user/view/text/report_diff.h"
#include "user/view/text/views.h"

#define TASK_NAME_WIDTH 16
#define SPLIT_FIGURES 4

/* The places of a time's figures, counted from TOTAL or from SELF. */
enum {
	SUM,
	MEAN,
	LEAST,
	MOST,
	MEDIAN,
	TAIL,
	DEVIATION,
	TIME_FIGURES
};
/* In the order of report_columns. */
enum {
	TOTAL = 0,
	SELF = TIME_FIGURES,
	ON_CPU = 2 * TIME_FIGURES, /* and then the blocked, queued and unknown time */
	CALLS = ON_CPU + SPLIT_FIGURES,
	SIZE
};
/* In the order of sample_report_columns. */
enum {
	SAMPLED_TOTAL,
	SAMPLED_SELF,
	SAMPLES
};
/* In the order of task_report_columns. */
enum {
	TASK_TOTAL,
	TASK_SELF,
	TASK_ON_CPU,
	TASK_ID = TASK_ON_CPU + SPLIT_FIGURES,
	TASK_CALLS
};

#define SPREAD_COLUMNS (1U << MEDIAN | 1U << TAIL | 1U << DEVIATION)
#define SPLIT_COLUMNS ((1U << SPLIT_FIGURES) - 1)

static uint64_t percentile(const struct time_summary *summary, unsigned percent)
{
	uint64_t estimate = distribution_percentile(summary->spread, percent);

	return MIN(MAX(estimate, summary->least), summary->most);
}

static void fill_times(uint64_t *figures, const struct function_statistics *function,
		       const struct time_summary *summary, bool shows_zero)
{
	for (int i = 0; i < TIME_FIGURES; i++)
		figures[i] = NO_DURATION;
	figures[SUM] = duration_to_show(summary->sum, shows_zero);
	if (function->calls)
		figures[MEAN] =
			duration_to_show(summary->sum_of_calls / function->calls, shows_zero);
	if (function->whole_calls) {
		figures[LEAST] = duration_to_show(summary->least, shows_zero);
		figures[MOST] = duration_to_show(summary->most, shows_zero);
	}
	if (summary->spread) {
		figures[MEDIAN] = duration_to_show(percentile(summary, 50), shows_zero);
		figures[TAIL] = duration_to_show(percentile(summary, 99), shows_zero);
		figures[DEVIATION] = distribution_deviation(summary->spread);
	}
}

/* The on-CPU, blocked, queued and unknown time. A zero is shown; only unknown ones are blank. */
static void fill_split(uint64_t *figures, const struct statistics *statistics, uint64_t total,
		       struct off_cpu off)
{
	bool is_known = statistics->coverage && statistics->coverage->has_switches;

	figures[0] = is_known ? time_on_cpu(total, off) : NO_DURATION;
	figures[1] = is_known ? off.blocked : NO_DURATION;
	figures[2] = is_known ? off.queued : NO_DURATION;
	figures[3] = is_known ? off.unknown : total;
}

/* Adds `unknown` if switches are missing and a column of the split, from `first` on, is shown. */
static column_set columns_to_show(column_set asked, const struct findings *findings, int first)
{
	if (!findings->waits.lacks_switches || !(asked & SPLIT_COLUMNS << first))
		return asked;
	return asked | 1U << (first + SPLIT_FIGURES - 1);
}

column_set report_columns_to_show(column_set asked, const struct findings *findings)
{
	return columns_to_show(asked, findings, ON_CPU);
}

static struct figure_row row_of(struct trace *trace, const struct view_request *request,
				const struct statistics *statistics,
				const struct function_statistics *function)
{
	bool shows_zero = trace->net || request->format != TABLE_TEXT;
	struct figure_row row = { function->name, .function = function->function };
	struct detail source = { NULL };

	if (trace->sampled) {
		row.figures[SAMPLED_TOTAL] = function->total.sum;
		row.figures[SAMPLED_SELF] = duration_to_show(function->self.sum, shows_zero);
		row.figures[SAMPLES] = function->calls;
	} else {
		fill_times(row.figures + TOTAL, function, &function->total, shows_zero);
		fill_times(row.figures + SELF, function, &function->self, shows_zero);
		fill_split(row.figures + ON_CPU, statistics, function->total.sum, function->off);
		row.figures[CALLS] = function->calls;
		row.figures[SIZE] = trace->catalog->functions.items[function->function].size;
	}
	row.losses = losses_of_function(trace, function->function);
	if (request->shows_sources)
		source = details_find(trace->details, function->function, DETAIL_SOURCE);
	if (source.text)
		row.source = text_format("%s:%u", source.text, source.number);
	return row;
}

static void conclude(struct trace *trace, struct statistics *statistics, struct findings *findings)
{
	findings->is_empty = !statistics->functions.count;
	findings->hides_marks = true;
	findings->lower_bounds += statistics->unobserved_ends;
	findings->cut_off += statistics->cut_off;
	findings->overhead_percent = statistics_overhead_percent(statistics, trace->net);
	hints_weigh(findings, trace, statistics);
	statistics_free(statistics);
}

static column_set columns_in_use(const struct view_request *request)
{
	column_set used = request->columns;

	for (size_t i = 0; i < request->order.count; i++)
		used |= 1U << request->order.keys[i];
	return used;
}

struct figure_table report_tabulate(struct trace *trace, const struct view_request *request,
				    struct findings *findings)
{
	struct figure_table table = { table_view_for(trace->sampled)->columns, "Function",
				      "function", .has_sources = request->shows_sources };
	column_set used = columns_in_use(request);
	struct statistics statistics = { 0 };

	if (used & SPLIT_COLUMNS << ON_CPU)
		statistics.coverage = &findings->waits;
	statistics.wants_spread = used & (SPREAD_COLUMNS << TOTAL | SPREAD_COLUMNS << SELF);
	statistics_gather(&statistics, trace);
	vec_each(function, &statistics.functions)
		vec_push(&table.rows, row_of(trace, request, &statistics, function));
	conclude(trace, &statistics, findings);
	return table;
}

/* A function that lacks a row in one recording may have been dropped there from the start. */
static void mark_dropped(struct figure_table *table, const struct trace *other)
{
	vec_each(row, &table->rows)
		if (dropped_function(other->catalog, row->name))
			row->losses |= LOSS_DROPPED;
}

static void show(struct trace *trace, const struct view_request *request, struct output *output,
		 struct findings *findings)
{
	struct figure_table other = { 0 }, table;

	if (request->other) {
		other = report_tabulate(request->other, request, findings);
		findings->other_waits = findings->waits;
		findings->waits = (struct wait_coverage){ 0 };
	}
	table = report_tabulate(trace, request, findings);
	if (request->other) {
		mark_dropped(&table, request->other);
		mark_dropped(&other, trace);
		report_put_differences(output, trace, request, &table, &other);
	} else {
		figure_table_put(output, &table,
				 columns_to_show(request->columns, findings, ON_CPU),
				 &request->order, request->format);
	}
	figure_table_free(&table);
	figure_table_free(&other);
}

/* As in uftrace, the self time leaves out waits, but not pre-emptions. */
static struct figure_row task_row(struct trace *trace, const struct view_request *request,
				  const struct statistics *statistics,
				  const struct task_statistics *task)
{
	bool shows_zero = trace->net || request->format != TABLE_TEXT;
	struct figure_row row = { reader_task_name(trace->reader, task->task) };

	row.figures[TASK_TOTAL] = duration_to_show(task->in_functions, shows_zero);
	row.figures[TASK_SELF] = duration_to_show(task->in_functions - task->waiting, shows_zero);
	fill_split(row.figures + TASK_ON_CPU, statistics, task->in_outermost, task->off);
	row.figures[TASK_ID] = trace->catalog->tasks.items[task->task].id;
	row.figures[TASK_CALLS] = task->calls;
	row.losses = losses_of_task(trace, task->task);
	return row;
}

static void show_tasks(struct trace *trace, const struct view_request *request,
		       struct output *output, struct findings *findings)
{
	struct figure_table table = { task_report_columns, "Task name", "name", TASK_NAME_WIDTH };
	struct statistics statistics = { 0 };

	if (columns_in_use(request) & SPLIT_COLUMNS << TASK_ON_CPU)
		statistics.coverage = &findings->waits;
	statistics_gather(&statistics, trace);
	vec_each(task, &statistics.tasks)
		if (task->last)
			vec_push(&table.rows, task_row(trace, request, &statistics, task));
	figure_table_put(output, &table, columns_to_show(request->columns, findings, TASK_ON_CPU),
			 &request->order, request->format);
	figure_table_free(&table);
	conclude(trace, &statistics, findings);
}

const struct view report_view = { report_columns, show, "func" };
const struct view sample_table_view = { sample_report_columns, show, "func" };
const struct view task_report_view = { task_report_columns, show_tasks, "name" };

/* The facts of a recording: uftrace's two blocks, and one about how it was traced. */
#include <inttypes.h>

#include "user/base/clock.h"
#include "user/base/text.h"
#include "user/model/lookup/coverage.h"
#include "user/model/losses.h"
#include "user/store/task_reader.h"
#include "user/view/text/views.h"

#define LABEL "# %-20s: "

static const char *const system_facts[] = {
	"program version", "recorded on", "cmdline",	 "cpu info",
	"number of cpus",  "memory info", "system load", "kernel version",
	"hostname",	   "distro",	  NULL,
};

static const char *const process_facts[] = {
	"exe image",	  "build id", "pattern",    "exit status", "elapsed time", "cpu time",
	"context switch", "max rss",  "page fault", "disk iops",   NULL,
};

static void put_facts(struct output *output, const struct catalog *catalog,
		      const char *const *names)
{
	for (; *names; names++) {
		const char *value = catalog_fact(catalog, *names);

		if (value)
			output_format(output, LABEL "%s\n", *names, value);
	}
}

static void put_tasks(struct output *output, struct trace *trace)
{
	const struct catalog *catalog = trace->catalog;

	output_format(output, LABEL "%zu\n" LABEL, "number of tasks", catalog->tasks.count,
		      "task list");
	for (uint32_t i = 0; i < catalog->tasks.count; i++)
		output_format(output, "%s%u(%s)", i ? ", " : "", catalog->tasks.items[i].id,
			      reader_task_name(trace->reader, i));
	output_text(output, "\n");
}

static void put_other_facts(struct output *output, const struct catalog *catalog)
{
	vec_each(fact, &catalog->facts)
		if (!text_in_list(fact->name, system_facts) &&
		    !text_in_list(fact->name, process_facts))
			output_format(output, LABEL "%s\n", fact->name, fact->value);
}

static void put_omissions(struct output *output, struct trace *trace)
{
	const struct catalog *catalog = trace->catalog;

	vec_each(omission, &catalog->omissions) {
		uint32_t module = catalog->functions.items[omission->function].module;

		output_format(output, LABEL "%s@%s: %s\n", "not probed",
			      trace_name(trace, omission->function),
			      text_file_name(catalog->modules.items[module].path),
			      catalog->texts.items[omission->reason]);
	}
}

static void put_coverage(struct output *output, struct trace *trace)
{
	struct range span = losses_span(trace);
	index_vec functions = coverage_list(trace->catalog);

	if (coverage_is_outline(trace->catalog))
		output_format(output, LABEL "%s\n", "outline",
			      "samples chose the functions to probe; -P names others");
	vec_each(function, &functions) {
		struct coverage coverage;

		coverage_of(trace->catalog, *function, span.start, span.end, &coverage);
		if (!coverage.windows)
			continue;
		output_format(
			output,
			LABEL
			"%s, %.1f%% of the time, in %u window%s from %llu.%06llu to %llu.%06llu\n",
			"probed", trace_name(trace, *function),
			100.0 * (double)coverage.time / (double)(span.end - span.start),
			coverage.windows, text_plural(coverage.windows), coverage.first / SECOND,
			coverage.first % SECOND / MICROSECOND, coverage.last / SECOND,
			coverage.last % SECOND / MICROSECOND);
	}
	vec_free(&functions);
}

static void show(struct trace *trace, const struct view_request *request __attribute__((unused)),
		 struct output *output, struct findings *findings)
{
	findings->knows_coverage = findings->waits.has_totals = true;
	output_text(output, "# system information\n# ==================\n");
	put_facts(output, trace->catalog, system_facts);
	output_text(output, "#\n# process information\n# ===================\n");
	put_tasks(output, trace);
	put_facts(output, trace->catalog, process_facts);
	output_text(output, "#\n# tracing information\n# ===================\n");
	put_other_facts(output, trace->catalog);
	put_coverage(output, trace);
	put_omissions(output, trace);
	output_text(output, "\n");
}

static bool has_run_a_program(const struct catalog *catalog, const struct catalog_task *task)
{
	vec_each(image, &catalog->images)
		if (image->process == task->id)
			return true;
	return !task->parent && task->id == task->process;
}

static void show_tasks(struct trace *trace,
		       const struct view_request *request __attribute__((unused)),
		       struct output *output, struct findings *findings __attribute__((unused)))
{
	output_text(output,
		    "#         TIMESTAMP       FLAGS     TID    TASK              DATA SIZE\n");
	for (uint32_t i = 0; i < trace->catalog->tasks.count; i++) {
		const struct catalog_task *task = &trace->catalog->tasks.items[i];

		output_timestamp(output, task->start, 24);
		output_format(output, "  %c%c     [%6u]  %-16s  %9.3f MB\n",
			      task->id == task->process ? 'F' : ' ',
			      has_run_a_program(trace->catalog, task) ? 'S' : ' ', task->id,
			      reader_task_name(trace->reader, i),
			      (double)reader_task_bytes(trace->reader, i) / (1 << 20));
	}
}

static void put_symbol(struct output *output, struct trace *trace, uint32_t index, uint32_t number)
{
	const struct catalog_function *function = &trace->catalog->functions.items[number];
	const char *shown = trace_name(trace, number);

	output_format(output, "[%2u] %#" PRIx64 ": %s", index, function->address, shown);
	text_each_word(word, length, details_find(trace->details, number, DETAIL_ALIASES).text) {
		char *alias = text_copy_part(word, length);
		char *name = text_make_printable(demangle(alias, trace->names.demangling));

		if (strcmp(name, shown) != 0)
			output_format(output, " = %s", name);
		free(name);
		free(alias);
	}
	output_format(output, " (size: %u)\n", function->size);
}

static void put_symbols(struct output *output, struct trace *trace, bool library_calls)
{
	const struct catalog *catalog = trace->catalog;
	const struct catalog_module *module = &catalog->modules.items[0];

	vec_each(other, &catalog->modules)
		if (!strcmp(other->path, trace_program(trace)))
			module = other;
	for (uint32_t i = 0; i < module->function_count; i++) {
		const struct catalog_function *function =
			&catalog->functions.items[module->first_function + i];

		if (function->library_call == library_calls && !function->is_wait)
			put_symbol(output, trace, i, module->first_function + i);
	}
}

static void show_symbols(struct trace *trace,
			 const struct view_request *request __attribute__((unused)),
			 struct output *output, struct findings *findings __attribute__((unused)))
{
	output_text(output, "Normal symbols\n==============\n");
	put_symbols(output, trace, false);
	output_text(output, "\n\nDynamic symbols\n===============\n");
	put_symbols(output, trace, true);
}

const struct view info_view = { NULL, show };
const struct view task_info_view = { NULL, show_tasks };
const struct view symbols_view = { NULL, show_symbols };

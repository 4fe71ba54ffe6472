/* The facts of a recording: uftrace's two blocks, and one about how it was traced. */
#include "user/base/text.h"
#include "user/view/view.h"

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
			      function_names_get(&trace->names, omission->function)->text,
			      text_file_name(catalog->modules.items[module].path),
			      catalog->texts.items[omission->reason]);
	}
}

static void show(struct trace *trace, column_set columns __attribute__((unused)),
		 struct output *output, struct findings *findings __attribute__((unused)))
{
	output_text(output, "# system information\n# ==================\n");
	put_facts(output, trace->catalog, system_facts);
	output_text(output, "#\n# process information\n# ===================\n");
	put_tasks(output, trace);
	put_facts(output, trace->catalog, process_facts);
	output_text(output, "#\n# tracing information\n# ===================\n");
	put_other_facts(output, trace->catalog);
	put_omissions(output, trace);
	output_text(output, "\n");
}

const struct view info_view = { NULL, show };

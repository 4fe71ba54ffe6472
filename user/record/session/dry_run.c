/* Prints a plan for people to read. */
#include <inttypes.h>
#include <stdio.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/plan/patch/patches.h"
#include "user/record/session/program.h"
#include "user/record/session/record.h"
#include "user/record/session/summary.h"

struct printer {
	const struct plan *plan;
	enum demangling demangling;
	const struct patches *patches; /* NULL under the bpf engine */
};

static void print_name(const struct printer *printer, const char *before, uint32_t function)
{
	char *name = demangle(printer->plan->module->functions.items[function].name,
			      printer->demangling);

	printf("%s%s", before, text_make_printable(name));
	free(name);
}

static void print_purpose(const struct printer *printer, const struct site *site)
{
	static const struct {
		uint16_t flag;
		const char *text;
	} purposes[] = {
		{ SITE_ENTRY, "entry" },     { SITE_URETPROBE, "exit" },
		{ SITE_CALL, "call" },	     { SITE_TAIL, "tail call" },
		{ SITE_LANDING, "landing" }, { SITE_SWITCH, "stack switch" },
	};
	const char *separator = "";

	for (size_t i = 0; i < ARRAY_SIZE(purposes); i++) {
		if (site->flags & purposes[i].flag) {
			printf("%s%s", separator, purposes[i].text);
			separator = ", ";
		}
		if (site->flags & purposes[i].flag & (SITE_CALL | SITE_TAIL) &&
		    site->callee != NO_FUNCTION)
			print_name(printer, " to ", site->callee);
	}
	printf("%s%s%s\n", *separator ? "" : "exit of a callee",
	       site->flags & SITE_POINTER ? " through a pointer" : "",
	       site->flags & SITE_SHARED ? " (shared with other paths)" : "");
}

static void print_site(const struct printer *printer, const struct site *site)
{
	static const char *const classes[] = { "emulated", "wide nop", "stepped" };
	struct scanner code = module_code(printer->plan->module, site->address);
	bool uretprobe = site->flags & SITE_URETPROBE;
	char text[160] = "";

	if (!uretprobe)
		arch_disassemble(code.at, scan_left(&code), site->address, text, sizeof(text));
	printf("  %8" PRIx64 "  %-9s  %-32s  ", site->address,
	       uretprobe ? "uretprobe" : classes[site->probe], text);
	print_purpose(printer, site);
}

static void print_patched(const struct printer *printer, size_t traced)
{
	const struct plan *plan = printer->plan;

	printf("# %s: mcount engine, %zu function%s, %zu bytes of trampolines\n",
	       plan->module->path, traced, text_plural(traced), printer->patches->area.count);
	for (uint32_t i = 0; i < plan->module->functions.count; i++) {
		const struct planned_function *function = &plan->functions[i];

		if (function->entry == ENTRY_NONE &&
		    !(function->reports_itself && function->selected))
			continue;
		print_name(printer, "", i);
		puts(function->entry == ENTRY_OWN	 ? ": patched" :
		     function->entry == ENTRY_AT_CALLERS ? ": patched where it is called" :
							   ": calls the hooks itself");
	}
}

static void print_plan(const struct printer *printer)
{
	const struct plan *plan = printer->plan;
	uint32_t current = NO_FUNCTION;
	size_t traced = 0, stepped = 0;

	for (uint32_t i = 0; i < plan->module->functions.count; i++)
		traced += plan->functions[i].entry != ENTRY_NONE ||
			  (plan->functions[i].reports_itself && plan->functions[i].selected);
	vec_each(site, &plan->sites)
		stepped += site->probe == PROBE_STEPPED;
	if (printer->patches)
		print_patched(printer, traced);
	else
		printf("# %s: %s probes, %zu function%s, %zu site%s (%zu single-stepped)\n",
		       plan->module->path, probe_style_names[plan->style], traced,
		       text_plural(traced), plan->sites.count, text_plural(plan->sites.count),
		       stepped);
	vec_each(site, &plan->sites) {
		if (site->function != current) {
			print_name(printer, "", site->function);
			puts(":");
		}
		current = site->function;
		print_site(printer, site);
	}
	for (uint32_t i = 0; i < plan->module->functions.count; i++) {
		if (plan->functions[i].problem) {
			print_name(printer, "# not probed: ", i);
			printf(": %s\n", plan_problem_text(plan->functions[i].problem));
		}
	}
}

int record_print_plan(const struct record_request *request)
{
	struct recorder recorder;
	int status = program_open(&recorder, request->selection, request->command);
	const struct binary *binary = recorder.program;

	if (!status && binary->plan)
		print_plan(&(struct printer){
			binary->plan, request->selection->demangling,
			request->selection->engine == ENGINE_MCOUNT ? &binary->patches : NULL });
	else if (!status)
		printf("# %s: nothing is selected\n", binary->module->path);
	if (!status && selection_spans_modules(request->selection))
		puts("# libraries are planned when they are loaded");
	else if (!status)
		summary_warn_of_patterns(&recorder.binaries);
	if (!status && fflush(stdout))
		status = fail_errno("cannot write the plan");
	program_close(&recorder);
	return status;
}

/* What the user asked to trace, and how. */
#pragma once

#include "user/spec/argument_spec.h"
#include "user/spec/event_spec.h"
#include "user/spec/filter_spec.h"
#include "user/spec/kernel_spec.h"
#include "user/spec/target_spec.h"
#include "user/spec/watch_spec.h"
#include "user/symbols/demangle.h"

enum probe_style {
	PROBES_PLANNED,
	PROBES_CLASSIC,
};

extern const char *const probe_style_names[];

enum engine {
	ENGINE_AUTO,
	ENGINE_BPF,
	ENGINE_MCOUNT,
	ENGINE_NONE, /* no calls; only samples and tracepoints */
};

extern const char *const engine_names[];

struct selection {
	pattern_vec functions; /* -P, and as negative patterns -U; the last match decides */
	struct filter_spec *filter;
	struct argument_spec arguments, results; /* -A and -R */
	bool auto_arguments; /* -a */
	struct watch_spec watches;
	struct kernel_spec kernel;
	struct target_spec target;
	double max_overhead; /* a share of the time; 0 for no limit */
	bool has_default_overhead;
	pattern_vec *slow_functions; /* those of --snapshot-on; may be NULL */
	struct event_spec events;
	bool estimates_returns; /* -e: only entries are probed */
	enum demangling demangling;
	enum engine engine;
	enum probe_style style;
	const char *runtime_folder; /* --libmcount-path */
	bool nested_library_calls; /* -l */
	bool python; /* its functions are traced, and native ones only where -P picks them */
	bool lifecycle_only;
	bool force; /* without -P or -l: no functions, only library calls */
};

/* Whether every function is traced unless -U says otherwise; and whether -P names any. */
bool selection_wants_all(const struct selection *selection, bool is_program);
bool selection_picks_in(const struct selection *selection, const char *module, bool is_program);

bool selection_wants_functions(const struct selection *selection, const char *module,
			       bool is_program);
bool selection_wants_library_calls(const struct selection *selection, const char *module,
				   bool is_program);

/* Whether probes read anything: values or counters, values, and results. */
bool selection_wants_readings(const struct selection *selection);
bool selection_wants_values(const struct selection *selection);
bool selection_wants_results(const struct selection *selection);

/* Whether probes must be removable at run time, and work without holding tasks. */
static inline bool selection_is_separable(const struct selection *selection)
{
	return selection->max_overhead || target_spec_is_given(&selection->target);
}

/* Whether calls may be traced in any module but the program's own. */
bool selection_spans_modules(const struct selection *selection);

/* Applies -P and -U to a function's default. Its name is needed only if selection_needs_names(). */
bool selection_wants(struct selection *selection, const struct subject *subject, bool is_program,
		     bool wanted);
bool selection_needs_names(const struct selection *selection);

/* Whether an option asks for this function in particular; and whether any has a pattern at all. */
bool selection_names(const struct selection *selection, const struct subject *subject);
bool selection_has_patterns(const struct selection *selection);

/* Whether samples may choose a program's functions, since no option says which are to be probed. */
bool selection_allows_outline(const struct selection *selection);

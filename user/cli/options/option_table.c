#include "user/cli/options/option_table.h"

#include "user/cli/options/command_table.h"

/* The manual's generator needs only the words, and so builds this file without the rest. */
#ifdef OPTIONS_WITHOUT_EFFECTS
#define EFFECT(...) NULL
#else
#include "user/cli/options/attach_options.h"
#include "user/cli/options/option_values.h"
#include "user/cli/options/pattern_options.h"
#include "user/cli/options/storage_options.h"
#define EFFECT(...) __VA_ARGS__
#endif

#define RECORDING (COMMAND_RECORD | COMMAND_LIVE)
#define PROBING (RECORDING | COMMAND_TOP)
#define REPLAYING (COMMAND_REPLAY | COMMAND_LIVE)
#define LISTING (REPLAYING | COMMAND_TUI)
#define REPORTING (COMMAND_REPORT | COMMAND_LIVE)
#define TABULATING (LISTING | COMMAND_REPORT | COMMAND_GRAPH)
#define EXPORTING (COMMAND_DUMP | COMMAND_HTML)
#define READING (TABULATING | EXPORTING | COMMAND_SCRIPT)
#define FILTERING (PROBING | READING)
#define NAMING (FILTERING | COMMAND_INFO | COMMAND_EXPLAIN)
#define ANY (NAMING | COMMAND_RECV | COMMAND_DOCTOR)

#define HEADING(text) "", .help = text
#define SET(name) EFFECT(.member = offsetof(struct options, name))
#define TAKE(function) EFFECT(function)
#define MEANS(function, argument) EFFECT(function, argument)
#define EACH(function, how) EFFECT(.add = (function), .variant = (how))
#define ONE_OF(...) .values = ((const char *const[]){ __VA_ARGS__, NULL })

const struct option_entry option_table[] = {
	{ HEADING("Filters") },
	{ "filter", 'F', "FUNC", FILTERING, "Only these functions, and what they call",
	  EACH(add_trigger, ACTION_FILTER) },
	{ "notrace", 'N', "FUNC", FILTERING, "Not these functions, nor what they call",
	  EACH(add_trigger, ACTION_NOTRACE) },
	{ "hide", 'H', "FUNC", FILTERING, "Not these functions, but what they call",
	  EACH(add_trigger, ACTION_HIDE) },
	{ "caller-filter", 'C', "FUNC", FILTERING, "Only these functions, and their callers",
	  EACH(add_trigger, ACTION_CALLER) },
	{ "loc-filter", 'L', "FILE", FILTERING, "Only functions in FILE; none with FILE@hide",
	  EACH(add_location, 0) },
	{ "trigger", 'T', "FUNC@ACTION", FILTERING, "Act at these functions",
	  EACH(add_trigger, 0) },
	{ "depth", 'D', "DEPTH", FILTERING, "At most DEPTH levels, from each -F match",
	  TAKE(take_depth) },
	{ "max-stack", 0, "DEPTH", FILTERING, "At most DEPTH levels in all", TAKE(take_deepest) },
	{ "time-filter", 't', "TIME", FILTERING, "No calls shorter than TIME, such as 1.5ms",
	  TAKE(take_shortest) },
	{ "size-filter", 'Z', "SIZE", FILTERING, "No functions of fewer than SIZE bytes",
	  TAKE(take_smallest) },
	{ "time-range", 'r', "FROM~TO", READING | COMMAND_EXPLAIN,
	  "Only this stretch: timestamps, or as in 1ms~2ms", TAKE(take_range) },
	{ "tid", 0, "TID,...", READING | COMMAND_EXPLAIN, "Only these tasks", TAKE(take_task_ids) },
	{ "trace", 0, "STATE", FILTERING, "on (default) or off, until a trigger changes it",
	  TAKE(take_tracing), ONE_OF("on", "off") },
	{ "disable", 0, NULL, FILTERING, "The same as --trace=off", SET(filter.starts_off) },
	{ "match", 0, "TYPE", FILTERING, "Patterns are regex (default) or glob",
	  TAKE(take_matching), ONE_OF("regex", "glob") },
	{ "no-libcall", 0, NULL, FILTERING, "No library calls", SET(filter.no_library_calls) },
	{ "no-event", 0, NULL, FILTERING, "No events, such as linux:task-exit",
	  SET(filter.no_events) },
	{ "no-sched", 0, NULL, FILTERING, "No linux:schedule events", SET(filter.no_schedule) },
	{ "no-sched-preempt", 0, NULL, FILTERING, "No linux:schedule events for pre-emptions",
	  SET(filter.no_preemption) },
	{ "event-full", 0, NULL, READING, "Also events outside of functions",
	  SET(filter.all_events) },

	{ HEADING("Attaching") },
	{ "pid", 'p', "PID", PROBING, "Attach to a running process", TAKE(take_process) },
	{ "cgroup", 0, "PATH", PROBING, "Attach to the processes of a cgroup", TAKE(take_cgroup) },
	{ "exe", 0, "PATH", PROBING, "Attach to every process of a program, future ones too",
	  TAKE(take_executable) },
	{ "duration", 0, "TIME", PROBING, "Stop tracing after TIME, such as 10s",
	  TAKE(take_duration) },
	{ "max-overhead", 0, "PERCENT", PROBING,
	  "Drop the hottest probes past this, or off (default when attaching: 5)",
	  TAKE(take_max_overhead), ONE_OF("off") },
	{ "agent", 'g', NULL, RECORDING, "Let `uktrace -p PID` change the filters meanwhile",
	  SET(filter.may_change) },

	{ HEADING("Probes") },
	{ "patch", 'P', "FUNC", PROBING, "Probe these functions, not all of the program's",
	  EACH(add_patch, false) },
	{ "unpatch", 'U', "FUNC", PROBING, "Do not probe these functions", EACH(add_patch, true) },
	{ "nest-libcall", 'l', NULL, PROBING, "Also trace calls between libraries",
	  SET(selection.nested_library_calls) },
	{ "force", 0, NULL, PROBING, "Without -P, trace only library calls", SET(selection.force) },
	{ "python", 0, NULL, PROBING, "Trace the Python programs that the command starts",
	  SET(selection.python) },
	{ "engine", 0, "ENGINE", PROBING, "auto (default), bpf, mcount, or none to trace no calls",
	  TAKE(take_engine), ONE_OF("auto", "bpf", "mcount", "none") },
	{ "libmcount-path", 0, "FOLDER", PROBING, "Where the mcount engine's runtime is",
	  TAKE(take_runtime_folder) },
	{ "probes", 0, "STYLE", PROBING, "planned (default) or classic", TAKE(take_probes),
	  ONE_OF("planned", "classic") },
	{ "estimate-return", 'e', NULL, RECORDING, "Probe only entries, and estimate the returns",
	  SET(selection.estimates_returns) },
	{ "lifecycle-only", 0, NULL, RECORDING,
	  "Record processes, threads, libraries and signals, but no calls",
	  SET(selection.lifecycle_only) },
	{ "dry-run", 0, NULL, COMMAND_RECORD, "Print the probes, and run nothing", SET(dry_run) },

	{ HEADING("Values and events") },
	{ "argument", 'A', "FUNC[@ARGS]", RECORDING, "Record these arguments",
	  EACH(add_values, false) },
	{ "retval", 'R', "FUNC[@retval]", RECORDING, "Record the return value",
	  EACH(add_values, true) },
	{ "auto-args", 'a', NULL, RECORDING, "Record all arguments and return values of known type",
	  SET(selection.auto_arguments) },
	{ "watch", 'W', "POINT", RECORDING, "Note changes of cpu or of var:NAME",
	  EACH(add_observation, false) },
	{ "event", 'E', "EVENT", RECORDING, "Record PROVIDER:NAME of USDT, or GROUP:NAME@kernel",
	  EACH(add_event, 0) },
	{ "Event", 0, "EVENT", RECORDING, "The same as --event", EACH(add_event, 0) },
	{ "list-event", 0, NULL, RECORDING, "Print the events that -E can name, and run nothing",
	  SET(lists_events) },
	{ "sample", 0, "[=HZ]", RECORDING, "Sample the stack, HZ times a second (default: 997)",
	  TAKE(take_sample_rate) },

	{ HEADING("The kernel") },
	{ "kernel", 'k', NULL, PROBING, "Also system calls, page faults and interrupts",
	  SET(selection.kernel.wanted) },
	{ "kernel", 'k', NULL, FILTERING & ~PROBING, "Say so if the recording has no kernel frames",
	  SET(selection.kernel.wanted) },
	{ "kernel-depth", 'K', "DEPTH", PROBING, "As -k, with DEPTH levels of kernel frames",
	  TAKE(take_kernel_depth) },
	{ "kernel-depth", 'K', "DEPTH", FILTERING & ~PROBING,
	  "At most DEPTH levels of kernel frames", TAKE(take_kernel_depth) },
	{ "kernel-buffer", 0, "SIZE", PROBING, "Room for kernel events, for each processor",
	  TAKE(take_kernel_buffer) },
	{ "kernel-full", 0, NULL, READING, "Also kernel frames outside of user functions",
	  TAKE(take_kernel_full) },
	{ "kernel-skip-out", 0, NULL, READING, "Undo --kernel-full", TAKE(take_kernel_skip_out) },
	{ "kernel-only", 0, NULL, READING, "No user functions", SET(filter.kernel.hides_user) },

	{ HEADING("The run") },
	{ "script", 'S', "FILE", RECORDING | COMMAND_SCRIPT, "Run this Python or Lua script",
	  TAKE(take_script) },
	{ "record", 0, NULL, COMMAND_LIVE, "Keep the recording", SET(keeps_recording) },
	{ "record", 0, NULL, COMMAND_SCRIPT,
	  "First run the WORDs as a program, with the options of record", SET(keeps_recording) },
	{ "signal", 0, "SIGNAL@ACTION", RECORDING,
	  "trace_on, trace_off or finish when the program gets it", EACH(add_observation, true) },
	{ "no-randomize-addr", 0, NULL, RECORDING,
	  "Run the program at the same addresses each time", SET(fixes_addresses) },
	{ "time", 0, NULL, RECORDING, "Print how long the program took", SET(prints_times) },
	{ "no-pltbind", 0, NULL, RECORDING, "Do not bind library calls (always so)",
	  SET(always_so) },
	{ "clock", 0, "CLOCK", RECORDING, "mono (always so)", TAKE(take_clock), ONE_OF("mono") },

	{ HEADING("The recording") },
	{ "data", 'd', "FILE", NAMING & ~COMMAND_TOP,
	  "The recording (default: " DEFAULT_RECORDING "), or - for a pipe", TAKE(take_recording) },
	{ "data", 'd', "FOLDER", COMMAND_RECV, "Where recordings go (default: here)",
	  TAKE(take_recording) },
	{ "with-syms", 0, "FOLDER", NAMING & ~PROBING, "Where the .sym files of a uftrace.data are",
	  SET(symbol_folder) },
	{ "max-size", 0, "SIZE", RECORDING | COMMAND_RECV,
	  "End a recording at SIZE bytes, such as 100M", TAKE(take_max_size) },
	{ "ring", 0, "SIZE", COMMAND_RECORD, "Keep only the last SIZE bytes, in memory",
	  TAKE(take_ring) },
	{ "snapshot-on", 0, "FUNC>TIME", COMMAND_RECORD, "Write the ring out after such a call",
	  TAKE(take_slow_calls) },
	{ "host", 0, "HOST", COMMAND_RECORD, "Send the recording to `uktrace recv` there",
	  TAKE(take_host) },
	{ "port", 0, "PORT", COMMAND_RECORD | COMMAND_RECV, "The receiver's port (default: 8090)",
	  TAKE(take_port) },
	{ "listen", 0, "ADDRESS", COMMAND_RECV,
	  "Listen there, or on all for '*' (default: loopback)", TAKE(take_listen) },
	{ "run-cmd", 0, "COMMAND", COMMAND_RECV,
	  "Run it after each recording, named in $UKTRACE_DATA", SET(storage.command) },

	{ HEADING("What is shown") },
	{ "stream", 0, NULL, COMMAND_LIVE, "Print the graph as it happens, as -p does",
	  SET(streams) },
	{ "report", 0, NULL, COMMAND_LIVE | COMMAND_TUI, "Begin with the table of functions",
	  SET(reports_too) },
	{ "task", 0, NULL, COMMAND_REPORT | COMMAND_GRAPH | COMMAND_INFO,
	  "Tasks in place of functions", SET(by_task) },
	{ "symbols", 0, NULL, COMMAND_INFO, "The program's functions", SET(symbols) },
	{ "waits", 0, NULL, COMMAND_REPORT, "Waits by function, cause and waker", SET(by_wait) },
	{ "samples", 0, NULL, COMMAND_REPORT | COMMAND_DUMP,
	  "What --sample recorded, in place of calls", SET(shows_samples) },
	{ "threshold", 0, "PCT", COMMAND_REPORT, "Only symbols with PCT percent of the samples",
	  TAKE(take_threshold) },
	{ "diff", 0, "FILE", COMMAND_REPORT | COMMAND_DUMP, "How another recording differs",
	  SET(other_recording) },
	{ "diff-policy", 0, "POLICY,...", COMMAND_REPORT, "[no-]abs, [no-]percent, compact or full",
	  TAKE(take_diff_policy),
	  ONE_OF("abs", "no-abs", "percent", "no-percent", "compact", "full") },
	{ "sched", 0, NULL, REPLAYING, "Why each wait began, and who ended it",
	  SET(view.explains_waits) },
	{ "lifecycle", 0, NULL, LISTING, "Also processes, threads, libraries and signals",
	  SET(shows_lifecycle) },
	{ "unwinds", 0, NULL, LISTING, "Mark throws and panics, and the calls that they unwind",
	  SET(shows_unwinds) },
	{ "extern", 0, "FILE", REPLAYING | COMMAND_DUMP, "Add the lines of FILE: SECONDS MESSAGE",
	  TAKE(take_external_events) },
	{ "no-args", 0, NULL, LISTING | EXPORTING | COMMAND_SCRIPT, "No arguments or return values",
	  SET(view.hides_values) },
	{ "srcline", 0, NULL, TABULATING, "Show where functions are defined",
	  SET(view.shows_sources) },
	{ "srcline", 0, NULL, COMMAND_RECORD, "Store where functions are defined",
	  SET(view.shows_sources) },
	{ "net", 0, NULL, READING, "Subtract the probes' cost from durations", SET(query.net) },
	{ "demangle", 0, "STYLE", NAMING, "C++ and Rust names: simple (default), full or no",
	  TAKE(take_demangling), ONE_OF("simple", "full", "no") },

	{ HEADING("Layout") },
	{ "output-fields", 'f', "FIELDS", TABULATING | COMMAND_TOP,
	  "Columns: NAME,... or +NAME,... or all or none", SET(fields) },
	{ "sort", 's', "KEY,...", REPORTING | COMMAND_TOP | COMMAND_TUI,
	  "Sort by these fields, or by func", SET(sort_keys) },
	{ "sort-column", 0, "INDEX", COMMAND_REPORT,
	  "Sort by 0 this, 1 the other, 2 the difference", TAKE(take_sort_column),
	  ONE_OF("0", "1", "2") },
	{ "avg-total", 0, NULL, REPORTING, "The mean, least and most total time",
	  MEANS(take_average, "total-") },
	{ "avg-self", 0, NULL, REPORTING, "The mean, least and most self time",
	  MEANS(take_average, "self-") },
	{ "interval", 0, "TIME", COMMAND_TOP, "The time between tables (default: 1s)",
	  TAKE(take_interval) },
	{ "flat", 0, NULL, REPLAYING, "A line for each event, without a graph", SET(flat) },
	{ "no-merge", 0, NULL, LISTING, "Two lines also for a call without callees",
	  SET(view.no_merge) },
	{ "no-comment", 0, NULL, LISTING, "No name behind a closing brace", SET(view.no_comment) },
	{ "libname", 0, NULL, LISTING, "The library behind a library call's name",
	  SET(view.names_libraries) },
	{ "task-newline", 0, NULL, REPLAYING, "An empty line where the task changes",
	  SET(view.separates_tasks) },
	{ "column-view", 0, NULL, REPLAYING, "A column for each task", SET(column_view) },
	{ "column-offset", 0, "DEPTH", REPLAYING, "The levels between those columns (default: 8)",
	  TAKE(take_column_offset) },

	{ HEADING("Output") },
	{ "format", 0, "FORMAT", REPLAYING | COMMAND_GRAPH, "normal (default) or html",
	  TAKE(take_format), ONE_OF("normal", "html") },
	{ "format", 0, "FORMAT", COMMAND_REPORT, "normal (default), html, csv or json",
	  TAKE(take_format), ONE_OF("normal", "html", "csv", "json") },
	{ "format", 0, "FORMAT", COMMAND_DUMP,
	  "normal (default), html, svg, perfetto, pprof, chrome, flame-graph, graphviz or mermaid",
	  TAKE(take_format),
	  ONE_OF("normal", "html", "svg", "perfetto", "pprof", "chrome", "flame-graph", "graphviz",
		 "mermaid") },
	{ "chrome", 0, NULL, COMMAND_DUMP, "JSON for Perfetto and Chrome",
	  MEANS(take_format, "chrome") },
	{ "flame-graph", 0, NULL, COMMAND_DUMP, "Folded stacks for a flame graph",
	  MEANS(take_format, "flame-graph") },
	{ "sample-time", 0, "TIME", COMMAND_DUMP, "What one sample of a flame graph stands for",
	  TAKE(take_sample) },
	{ "graphviz", 0, NULL, COMMAND_DUMP, "The call graph in DOT",
	  MEANS(take_format, "graphviz") },
	{ "mermaid", 0, NULL, COMMAND_DUMP, "The call graph as a web page",
	  MEANS(take_format, "mermaid") },
	{ "output", 'o', "FILE", EXPORTING, "Write to FILE", SET(style.path) },
	{ "color", 0, "WHEN", NAMING & ~COMMAND_TOP, "yes, no or auto (default)", TAKE(take_color),
	  ONE_OF("yes", "no", "auto") },
	{ "no-pager", 0, NULL, ANY, "Do not use a pager", SET(style.no_pager) },

	{ HEADING("General") },
	{ "opt-file", 0, "FILE", ANY, "Read options from FILE" },
	{ "help", 'h', NULL, ANY, "Print the help", SET(help) },
	{ "usage", 0, NULL, ANY, "The same as --help", SET(help) },
	{ "version", 'V', NULL, ANY, "Print the version", SET(version) },
	{ NULL },
};

const char pattern_help[] =
	"FUNC is a name or a regular expression, with @MODULE behind it to pick a file. "
	"For several, repeat the option or put `;` between them. An ACTION is one of "
	"filter, notrace, hide, caller, depth=N, time=TIME, size=N, trace, trace_on, trace_off, "
	"finish, backtrace[=[SKIP:]MAX], color=NAME, read=proc/statm and read=page-fault; "
	"argN, retval and auto-args record values, and if:argN>NUMBER adds a condition.";

#define NO_TUNING "uktrace sizes and drains its buffers by itself; leave it out"
#define NO_DEBUGGING "uktrace has no debug messages; `record --dry-run` prints its probes"

const struct absent_option absent_options[] = {
	{ "no-callsite", 0, "this build records no call sites; leave it out" },
	{ "buffer", 'b', NO_TUNING },
	{ "num-thread", 0, NO_TUNING },
	{ "libmcount-single", 0, NO_TUNING },
	{ "rt-prio", 0, NO_TUNING },
	{ "nop", 0, "use `record -d /dev/null` to discard a trace" },
	{ "keep-pid", 0, "the program always runs as a child of uktrace" },
	{ "logfile", 0, "notices go to stderr; redirect that" },
	{ "verbose", 'v', NO_DEBUGGING },
	{ "debug", 0, NO_DEBUGGING },
	{ "debug-domain", 0, NO_DEBUGGING },
	{ NULL },
};

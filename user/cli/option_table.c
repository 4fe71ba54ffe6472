#include "user/cli/option_table.h"

#include "user/cli/attach_options.h"
#include "user/cli/commands.h"
#include "user/cli/option_values.h"
#include "user/cli/storage_options.h"

#define RECORDING (COMMAND_RECORD | COMMAND_LIVE)
#define PROBING (RECORDING | COMMAND_TOP)
#define REPLAYING (COMMAND_REPLAY | COMMAND_LIVE)
#define REPORTING (COMMAND_REPORT | COMMAND_LIVE)
#define TABULATING (REPLAYING | COMMAND_REPORT | COMMAND_GRAPH)
#define EXPORTING (COMMAND_DUMP | COMMAND_HTML)
#define SHOWING (TABULATING | EXPORTING)
#define READING (SHOWING | COMMAND_SCRIPT)
#define FILTERING (PROBING | READING)
#define ANY (FILTERING | COMMAND_INFO | COMMAND_EXPLAIN)
#define ANY_OR_RECV (ANY + COMMAND_RECV)
#define FLAG(member) NULL, offsetof(struct options, member)

/* --help begins a new group wherever the commands change. */
const struct option_entry option_table[] = {
	{ "filter", 'F', "FUNC", FILTERING, "Only these functions, and what they call", take_only },
	{ "notrace", 'N', "FUNC", FILTERING, "Not these functions, nor what they call",
	  take_never },
	{ "hide", 'H', "FUNC", FILTERING, "Not these functions, but what they call", take_hidden },
	{ "caller-filter", 'C', "FUNC", FILTERING, "Only these functions, and their callers",
	  take_callers },
	{ "loc-filter", 'L', "FILE", FILTERING, "Only functions in FILE; none with FILE@hide",
	  take_locations },
	{ "trigger", 'T', "FUNC@ACTION", FILTERING, "Act at these functions", take_triggers },
	{ "depth", 'D', "DEPTH", FILTERING, "At most DEPTH levels, from each -F match",
	  take_depth },
	{ "max-stack", 0, "DEPTH", FILTERING, "At most DEPTH levels in all", take_deepest },
	{ "time-filter", 't', "TIME", FILTERING, "No calls shorter than TIME, such as 1.5ms",
	  take_shortest },
	{ "size-filter", 'Z', "SIZE", FILTERING, "No functions of fewer than SIZE bytes",
	  take_smallest },
	{ "trace", 0, "STATE", FILTERING, "on (default) or off, until a trigger changes it",
	  take_tracing },
	{ "disable", 0, NULL, FILTERING, "The same as --trace=off", FLAG(filter.starts_off) },
	{ "match", 0, "TYPE", FILTERING, "Patterns are regex (default) or glob", take_matching },
	{ "no-libcall", 0, NULL, FILTERING, "No library calls", FLAG(filter.no_library_calls) },
	{ "no-event", 0, NULL, FILTERING, "No events, such as linux:task-exit",
	  FLAG(filter.no_events) },
	{ "no-sched", 0, NULL, FILTERING, "No linux:schedule events", FLAG(filter.no_schedule) },
	{ "no-sched-preempt", 0, NULL, FILTERING, "No linux:schedule events for pre-emptions",
	  FLAG(filter.no_preemption) },
	{ "kernel", 'k', NULL, FILTERING, "Also system calls, page faults and interrupts",
	  FLAG(selection.kernel.wanted) },
	{ "kernel-depth", 'K', "DEPTH", FILTERING,
	  "The same, with DEPTH levels of kernel functions", take_kernel_depth },

	{ "srcline", 0, NULL, FILTERING & ~(EXPORTING | COMMAND_SCRIPT | COMMAND_TOP),
	  "Show, or store, where functions are defined", FLAG(view.shows_sources) },

	{ "pid", 'p', "PID", PROBING, "Attach to a running process", take_process },
	{ "cgroup", 0, "PATH", PROBING, "Attach to the processes of a cgroup", take_cgroup },
	{ "exe", 0, "PATH", PROBING, "Attach to every process of a program, future ones too",
	  take_executable },
	{ "duration", 0, "TIME", PROBING, "Stop tracing after TIME, such as 10s", take_duration },
	{ "max-overhead", 0, "PERCENT", PROBING,
	  "Drop the hottest probes past this, or off (default when attaching: 5)",
	  take_max_overhead },
	{ "patch", 'P', "FUNC", PROBING, "Probe these functions, not all of the program's",
	  take_patch },
	{ "kernel-buffer", 0, "SIZE", PROBING, "Room for kernel events, for each processor",
	  take_kernel_buffer },
	{ "unpatch", 'U', "FUNC", PROBING, "Do not probe these functions", take_unpatch },
	{ "nest-libcall", 'l', NULL, PROBING, "Also trace calls between libraries",
	  FLAG(selection.nested_library_calls) },
	{ "force", 0, NULL, PROBING, "Without -P, trace only library calls",
	  FLAG(selection.force) },
	{ "python", 0, NULL, PROBING, "Trace the Python programs that the command starts",
	  FLAG(selection.python) },
	{ "engine", 0, "ENGINE", PROBING, "auto (default), bpf, mcount, or none to trace no calls",
	  take_engine },
	{ "libmcount-path", 0, "FOLDER", PROBING, "Where the mcount engine's runtime is",
	  take_runtime_folder },
	{ "probes", 0, "STYLE", PROBING, "planned (default), fast or classic", take_probes },

	{ "agent", 'g', NULL, RECORDING, "Let `uktrace -p PID` change the filters meanwhile",
	  FLAG(filter.may_change) },
	{ "argument", 'A', "FUNC[@ARG,...]", RECORDING, "Record these arguments", take_arguments },
	{ "retval", 'R', "FUNC[@retval]", RECORDING, "Record the return value", take_results },
	{ "auto-args", 'a', NULL, RECORDING, "Record all arguments and return values of known type",
	  FLAG(selection.auto_arguments) },
	{ "watch", 'W', "POINT", RECORDING, "Note changes of cpu or of var:NAME", take_watch },
	{ "event", 'E', "EVENT", RECORDING, "Record PROVIDER:NAME of USDT, or GROUP:NAME@kernel",
	  take_events },
	{ "Event", 0, "EVENT", RECORDING, "The same", take_events },
	{ "list-event", 0, NULL, RECORDING, "Print the events that -E can name, and run nothing",
	  FLAG(lists_events) },
	{ "sample", 0, "[=HZ]", RECORDING, "Sample the stack, HZ times a second (default: 997)",
	  take_sample_rate },
	{ "signal", 0, "SIGNAL@ACTION", RECORDING,
	  "trace_on, trace_off or finish when the program gets it", take_signal },
	{ "estimate-return", 'e', NULL, RECORDING, "Probe only entries, and estimate the returns",
	  FLAG(selection.estimates_returns) },
	{ "no-randomize-addr", 0, NULL, RECORDING,
	  "Run the program at the same addresses each time", FLAG(fixes_addresses) },
	{ "time", 0, NULL, RECORDING, "Print how long the program took", FLAG(prints_times) },
	{ "lifecycle-only", 0, NULL, RECORDING,
	  "Record processes, threads, libraries and signals, but no calls",
	  FLAG(selection.lifecycle_only) },
	{ "no-pltbind", 0, NULL, RECORDING, "Do not bind library calls (always so)",
	  FLAG(always_so) },
	{ "clock", 0, "CLOCK", RECORDING, "mono (always so)", take_clock },

	{ "dry-run", 0, NULL, COMMAND_RECORD, "Print the probes, and run nothing", FLAG(dry_run) },
	{ "ring", 0, "SIZE", COMMAND_RECORD, "Keep only the last SIZE bytes, in memory",
	  take_ring },
	{ "snapshot-on", 0, "FUNC>TIME", COMMAND_RECORD, "Write the ring out after such a call",
	  take_slow_calls },
	{ "host", 0, "HOST", COMMAND_RECORD, "Send the recording to `uktrace recv` there",
	  take_host },

	{ "port", 0, "PORT", COMMAND_RECORD | COMMAND_RECV, "The receiver's port (default: 8090)",
	  take_port },

	{ "max-size", 0, "SIZE", RECORDING | COMMAND_RECV,
	  "End a recording at SIZE bytes, such as 100M", take_max_size },

	{ "listen", 0, "ADDRESS", COMMAND_RECV,
	  "Listen there, or on all for '*' (default: loopback)", take_listen },
	{ "run-cmd", 0, "COMMAND", COMMAND_RECV,
	  "Run it after each recording, named in $UKTRACE_DATA", take_run_command },

	{ "script", 'S', "FILE", RECORDING | COMMAND_SCRIPT, "Run this Python or Lua script",
	  take_script },

	{ "record", 0, NULL, COMMAND_LIVE | COMMAND_SCRIPT, "Make a recording, and keep it",
	  FLAG(keeps_recording) },

	{ "stream", 0, NULL, COMMAND_LIVE, "Print the graph as it happens, as -p does",
	  FLAG(streams) },
	{ "report", 0, NULL, COMMAND_LIVE, "Print a report before the replay", FLAG(reports_too) },

	{ "time-range", 'r', "FROM~TO", READING | COMMAND_EXPLAIN,
	  "Only this stretch: timestamps, or as in 1ms~2ms", take_range },
	{ "tid", 0, "TID,...", READING | COMMAND_EXPLAIN, "Only these tasks", take_task_ids },

	{ "format", 0, "FORMAT", SHOWING & ~COMMAND_HTML,
	  "normal, html, csv, json, svg, perfetto, pprof, or as dump's options", take_format },

	{ "output-fields", 'f', "FIELDS", TABULATING | COMMAND_TOP,
	  "Columns: NAME,... or +NAME,... or all or none", take_fields },

	{ "net", 0, NULL, READING, "Subtract the probes' cost from durations", FLAG(query.net) },
	{ "event-full", 0, NULL, READING, "Also events outside of functions",
	  FLAG(filter.all_events) },
	{ "kernel-full", 0, NULL, READING, "Also kernel frames outside of user functions",
	  take_kernel_full },
	{ "kernel-skip-out", 0, NULL, READING, "Not those (the default)", take_kernel_skip_out },
	{ "kernel-only", 0, NULL, READING, "No user functions", FLAG(filter.kernel.hides_user) },

	{ "sched", 0, NULL, REPLAYING, "Why each wait began, and who ended it",
	  FLAG(view.explains_waits) },
	{ "flat", 0, NULL, REPLAYING, "A line for each event, without a graph", FLAG(flat) },
	{ "lifecycle", 0, NULL, REPLAYING, "Also processes, threads, libraries and signals",
	  FLAG(shows_lifecycle) },
	{ "unwinds", 0, NULL, REPLAYING, "Mark throws and panics, and the calls that they unwind",
	  FLAG(shows_unwinds) },
	{ "no-merge", 0, NULL, REPLAYING, "Two lines also for a call without callees",
	  FLAG(view.no_merge) },
	{ "no-comment", 0, NULL, REPLAYING, "No name behind a closing brace",
	  FLAG(view.no_comment) },
	{ "libname", 0, NULL, REPLAYING, "The library behind a library call's name",
	  FLAG(view.names_libraries) },
	{ "task-newline", 0, NULL, REPLAYING, "An empty line where the task changes",
	  FLAG(view.separates_tasks) },
	{ "column-view", 0, NULL, REPLAYING, "A column for each task", FLAG(column_view) },
	{ "column-offset", 0, "DEPTH", REPLAYING, "The levels between those columns (default: 8)",
	  take_column_offset },

	{ "no-args", 0, NULL, REPLAYING | EXPORTING | COMMAND_SCRIPT,
	  "No arguments or return values", FLAG(view.hides_values) },
	{ "extern", 0, "FILE", REPLAYING | COMMAND_DUMP, "Add the lines of FILE: SECONDS MESSAGE",
	  take_outside_events },

	{ "sort", 's', "KEY,...", REPORTING | COMMAND_TOP, "Sort by these fields, or by func",
	  take_sort_keys },
	{ "avg-total", 0, NULL, REPORTING, "The mean, least and most total time",
	  take_total_average },
	{ "avg-self", 0, NULL, REPORTING, "The mean, least and most self time", take_self_average },

	{ "diff", 0, "FILE", COMMAND_REPORT | COMMAND_DUMP, "How another recording differs",
	  take_other_recording },

	{ "samples", 0, NULL, COMMAND_REPORT | COMMAND_DUMP,
	  "What --sample recorded, in place of calls", FLAG(shows_samples) },

	{ "threshold", 0, "PCT", COMMAND_REPORT, "Only symbols with PCT percent of the samples",
	  take_threshold },
	{ "waits", 0, NULL, COMMAND_REPORT, "Waits by function, cause and waker", FLAG(by_wait) },
	{ "diff-policy", 0, "POLICY", COMMAND_REPORT, "[no-]abs, [no-]percent, compact or full",
	  take_diff_policy },
	{ "sort-column", 0, "INDEX", COMMAND_REPORT,
	  "Sort by 0 this, 1 the other, 2 the difference", take_sort_column },

	{ "task", 0, NULL, COMMAND_REPORT | COMMAND_GRAPH | COMMAND_INFO,
	  "Tasks in place of functions", FLAG(by_task) },

	{ "output", 'o', "FILE", EXPORTING, "Write to FILE", take_output },

	{ "chrome", 0, NULL, COMMAND_DUMP, "JSON for Perfetto and Chrome", take_chrome },
	{ "flame-graph", 0, NULL, COMMAND_DUMP, "Folded stacks for a flame graph",
	  take_flame_graph },
	{ "sample-time", 0, "TIME", COMMAND_DUMP, "What one sample of those stands for",
	  take_sample },
	{ "graphviz", 0, NULL, COMMAND_DUMP, "The call graph in DOT", take_graphviz },
	{ "mermaid", 0, NULL, COMMAND_DUMP, "The call graph as a web page", take_mermaid },

	{ "interval", 0, "TIME", COMMAND_TOP, "The time between tables (default: 1s)",
	  take_interval },

	{ "symbols", 0, NULL, COMMAND_INFO, "The program's functions", FLAG(symbols) },

	{ "with-syms", 0, "FOLDER", ANY & ~PROBING, "Where the .sym files of a uftrace.data are",
	  take_symbol_folder },

	{ "data", 'd', "FILE", ANY_OR_RECV & ~COMMAND_TOP,
	  "The recording (default: " DEFAULT_RECORDING "), - for a pipe; recv's folder",
	  take_recording },
	{ "opt-file", 0, "FILE", ANY_OR_RECV, "Read options from FILE" },

	{ "demangle", 0, "STYLE", ANY, "C++ and Rust names: simple (default), full or no",
	  take_demangling },
	{ "color", 0, "WHEN", ANY & ~COMMAND_TOP, "yes, no or auto (default)", take_color },
	{ "no-pager", 0, NULL, ANY, "Do not use a pager", FLAG(style.no_pager) },
	{ "help", 'h', NULL, ANY, "Print this help", FLAG(help) },
	{ "usage", 0, NULL, ANY, "The same", FLAG(help) },
	{ "version", 'V', NULL, ANY, "Print the version", FLAG(version) },
	{ NULL },
};

#define NO_TUNING "uktrace sizes and drains its buffers by itself; leave it out"
#define NO_DEBUGGING "uktrace has no debug messages; `record --dry-run` prints its probes"

const struct absent_option absent_options[] = {
	{ "no-callsite", 0, false, "this build records no call sites; leave it out" },
	{ "buffer", 'b', true, NO_TUNING },
	{ "num-thread", 0, true, NO_TUNING },
	{ "libmcount-single", 0, false, NO_TUNING },
	{ "rt-prio", 0, true, NO_TUNING },
	{ "nop", 0, false, "use `record -d /dev/null` to discard a trace" },
	{ "keep-pid", 0, false, "the program always runs as a child of uktrace" },
	{ "logfile", 0, true, "notices go to stderr; redirect that" },
	{ "verbose", 'v', false, NO_DEBUGGING },
	{ "debug", 0, false, NO_DEBUGGING },
	{ "debug-domain", 0, true, NO_DEBUGGING },
	{ NULL },
};

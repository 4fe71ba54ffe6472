#include "user/cli/options/examples.h"

#include "user/cli/options/command_table.h"

const struct example examples[] = {
	{ COMMAND_LIVE, "uktrace ./program", "Run a program, and print its call graph", true },
	{ COMMAND_LIVE, "uktrace -F main -D 3 -a ./program",
	  "Three levels from main, with arguments and results" },
	{ COMMAND_LIVE, "sudo uktrace -p PID --duration 2s",
	  "Watch a running process for two seconds" },

	{ COMMAND_RECORD, "uktrace record ./program", "Save a trace as uktrace.data", true },
	{ COMMAND_RECORD, "uktrace record -d slow.data -t 1ms ./program",
	  "Only the calls that take a millisecond" },
	{ COMMAND_RECORD, "sudo uktrace record -p PID --duration 2s", "Attach to a running process",
	  true },
	{ COMMAND_RECORD, "uktrace record --ring 64M --snapshot-on 'main>20ms' ./program",
	  "Keep the recent past in memory, and write it out after a slow call" },

	{ COMMAND_REPLAY, "uktrace replay -t 1ms", "The calls that took a millisecond", true },
	{ COMMAND_REPLAY, "uktrace replay -F main -D 2 -f +elapsed", "What main called, and when" },
	{ COMMAND_REPLAY, "uktrace replay --sched", "Why each wait began, and who ended it" },

	{ COMMAND_REPORT, "uktrace report -s self", "The functions that took most time themselves",
	  true },
	{ COMMAND_REPORT, "uktrace report -f call,total-p99 --format=csv",
	  "Counts and 99th percentiles, for a spreadsheet" },
	{ COMMAND_REPORT, "uktrace report -d before.data --diff after.data",
	  "What changed between two runs" },

	{ COMMAND_GRAPH, "uktrace graph -D 3 main", "Two levels of the tree under main" },
	{ COMMAND_GRAPH, "uktrace graph --task", "Which process or thread made which" },

	{ COMMAND_EXPLAIN, "uktrace explain", "The calls that lost most time, and to what", true },
	{ COMMAND_EXPLAIN, "uktrace explain main", "The slowest call of one function" },

	{ COMMAND_TUI, "uktrace tui", "Browse the call tree" },
	{ COMMAND_TUI, "uktrace tui --report -s self", "Begin with the table of functions" },

	{ COMMAND_DUMP, "uktrace dump --format=svg -o flame.svg", "A flame graph" },
	{ COMMAND_DUMP, "uktrace dump --format=perfetto -o trace.pftrace",
	  "A timeline for ui.perfetto.dev" },

	{ COMMAND_HTML, "uktrace html -o trace.html", "One page that needs no other file", true },
	{ COMMAND_HTML, "uktrace html --no-args -o trace.html",
	  "The same without recorded values, for sharing" },

	{ COMMAND_INFO, "uktrace info", "The engine, the machine, and what could not be probed" },
	{ COMMAND_INFO, "uktrace info --task", "The processes and threads" },

	{ COMMAND_SCRIPT, "uktrace script -S count.py", "Run a script over uktrace.data" },
	{ COMMAND_SCRIPT, "uktrace script -S count.py --record ./program", "Record first" },

	{ COMMAND_TOP, "sudo uktrace top -p PID", "The busiest functions of a running process" },
	{ COMMAND_TOP, "uktrace top -s call --interval 5s ./program",
	  "By calls, every five seconds" },

	{ COMMAND_RECV, "uktrace recv -d traces",
	  "Keep what is sent over loopback in the folder traces" },
	{ COMMAND_RECV, "uktrace recv --run-cmd 'uktrace report -d \"$UKTRACE_DATA\"'",
	  "Print a report of each recording" },

	{ COMMAND_DOCTOR, "uktrace doctor", "What you can trace here", true },
	{ COMMAND_DOCTOR, "sudo uktrace doctor", "What root can" },
	{ 0 },
};

#include "user/view/text/column_tables.h"

const struct column replay_columns[] = {
	{ "duration", " DURATION ", .by_default = true },
	{ "on-cpu", "  ON CPU  ", .is_extra = true },
	{ "blocked", "  BLOCKED ", .is_extra = true },
	{ "queued", "  QUEUED  ", .is_extra = true },
	{ "tid", "   TID  ", .by_default = true },
	{ "addr", "   ADDRESS  " },
	{ "time", "     TIMESTAMP    " },
	{ "delta", " TIMEDELTA" },
	{ "elapsed", "  ELAPSED " },
	{ "task", "      TASK NAME" },
	{ "module", "     MODULE NAME" },
	{ NULL },
};

const struct column report_columns[] = {
	{ "total", "Total time", .by_default = true },
	{ "total-avg", " Total avg" },
	{ "total-min", " Total min" },
	{ "total-max", " Total max" },
	{ "total-p50", " Total p50", .is_extra = true },
	{ "total-p99", " Total p99", .is_extra = true },
	{ "total-stdv", "Total stdv", .unit = UNIT_PERCENT, .is_extra = true },
	{ "self", " Self time", .by_default = true },
	{ "self-avg", "  Self avg" },
	{ "self-min", "  Self min" },
	{ "self-max", "  Self max" },
	{ "self-p50", "  Self p50", .is_extra = true },
	{ "self-p99", "  Self p99", .is_extra = true },
	{ "self-stdv", " Self stdv", .unit = UNIT_PERCENT, .is_extra = true },
	{ "on-cpu", "    On CPU", .is_extra = true },
	{ "blocked", "   Blocked", .is_extra = true },
	{ "queued", "    Queued", .is_extra = true },
	{ "unknown", "   Unknown", .is_extra = true },
	{ "call", "     Calls", .by_default = true, .unit = UNIT_COUNT },
	{ "size", "      Size", .unit = UNIT_COUNT },
	{ NULL },
};

const struct column task_report_columns[] = {
	{ "total", "Total time", .by_default = true },
	{ "self", " Self time", .by_default = true },
	{ "on-cpu", "    On CPU", .is_extra = true },
	{ "blocked", "   Blocked", .is_extra = true },
	{ "queued", "    Queued", .is_extra = true },
	{ "unknown", "   Unknown", .is_extra = true },
	{ "tid", "   TID", .by_default = true, .unit = UNIT_COUNT },
	{ "func", " Num funcs", .by_default = true, .unit = UNIT_COUNT },
	{ NULL },
};

const struct column wait_report_columns[] = {
	{ "total", "Total time", .by_default = true },
	{ "total-avg", " Total avg" },
	{ "total-max", " Total max" },
	{ "blocked", "   Blocked", .by_default = true },
	{ "queued", "    Queued", .by_default = true },
	{ "count", "     Waits", .by_default = true, .unit = UNIT_COUNT },
	{ NULL },
};

const struct column graph_columns[] = {
	{ "total", "TOTAL TIME", .by_default = true },
	{ "total-avg", " TOTAL AVG", .is_extra = true },
	{ "total-min", " TOTAL MIN", .is_extra = true },
	{ "total-max", " TOTAL MAX", .is_extra = true },
	{ "self", " SELF TIME" },
	{ "self-avg", "  SELF AVG", .is_extra = true },
	{ "self-min", "  SELF MIN", .is_extra = true },
	{ "self-max", "  SELF MAX", .is_extra = true },
	{ "addr", "   ADDRESS  ", .unit = UNIT_ADDRESS },
	{ NULL },
};

/* A sample has no duration of its own, so there are no means, ranges or percentiles. */
const struct column sample_report_columns[] = {
	{ "total", "Est. total", .by_default = true },
	{ "self", " Est. self", .by_default = true },
	{ "samples", "   Samples", .by_default = true, .unit = UNIT_COUNT },
	{ NULL },
};

const struct column sample_graph_columns[] = {
	{ "total", "EST. TOTAL", .by_default = true },
	{ "self", " EST. SELF" },
	{ NULL },
};

const struct column task_graph_columns[] = {
	{ "total", "TOTAL TIME", .by_default = true },
	{ "self", " SELF TIME", .by_default = true },
	{ "tid", "   TID  ", .by_default = true, .unit = UNIT_TASK },
	{ NULL },
};

const struct column top_columns[] = {
	{ "call", "   Calls/s", .by_default = true, .unit = UNIT_COUNT },
	{ "total", "Total time", .by_default = true },
	{ "self", " Self time", .by_default = true },
	{ "total-p99", " Total p99", .by_default = true },
	{ NULL },
};

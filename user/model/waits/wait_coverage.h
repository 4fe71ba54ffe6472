/* How completely a recording covers its tasks' waits, and the warning if it does not. */
#pragma once

#include "user/model/trace.h"
#include "user/model/waits/wait.h"

#define FACT_SCHEDULING "scheduling" /* where the switches came from, if any were recorded */

/* It stays zeroed in a view that does not depend on waits. */
struct wait_coverage {
	uint64_t until; /* when the overhead budget dropped the waits, or UINT64_MAX */
	bool is_needed;
	bool has_switches; /* they were recorded, even if there happened to be none */
	bool lacks_switches; /* in some of the time that was asked about */
	bool lacks_wakeups; /* of some wait that was read */
	bool has_totals; /* the view accounts for the short waits that were only added up */
};

/* For the recorder: stores which waits its filter leaves out, and whether BPF supplies them. */
void wait_coverage_record(struct catalog *catalog, const struct filter_spec *spec,
			  bool has_tracepoints);

/* Finds out whether the recording has switches, mostly from its first events. */
void wait_coverage_find(struct wait_coverage *coverage, const struct trace *trace);

static inline void wait_coverage_add(struct wait_coverage *coverage, const struct wait *wait)
{
	coverage->lacks_wakeups |= !wait->has_details;
}

/* What the user must know about the figures, or NULL. The caller frees it. */
char *wait_coverage_warning(const struct wait_coverage *coverage, const struct trace *trace);

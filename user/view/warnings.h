/* What the user must know about a trace that was shown: for stderr, the exports and the browser. */
#pragma once

#include "user/view/output/screen_lines.h"
#include "user/view/view.h"

/* Perfetto drops the slices and instants that lie deeper than this on a track. */
#define PERFETTO_LEVELS 512

#define NET_WARNING "times are net of the probes' estimated cost"
#define SAMPLES_WARNING "counts are samples, not calls; times are estimates of processor time"

void warnings_add(text_list *warnings, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Adds the warnings of a trace that has been read once. */
void warnings_gather(text_list *warnings, const struct trace *trace,
		     const struct findings *findings);

/* For an export or the browser, whose reader may not know whether it was made with --samples or
 * --net. */
void warnings_add_kind(text_list *warnings, const struct trace *trace);

/* How many records the recording lacks. */
uint64_t warnings_lost_records(const struct trace *trace);

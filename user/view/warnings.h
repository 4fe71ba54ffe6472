/* What the user must know about a trace that was shown: for stderr, and inside the exports. */
#pragma once

#include "user/view/view.h"

/* Perfetto drops the slices and instants that lie deeper than this on a track. */
#define PERFETTO_LEVELS 512

#define NET_CAVEAT "times are net of the probes' estimated cost"

typedef VEC(char *) caveat_list;

void caveats_add(caveat_list *caveats, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Adds those of a trace that has been read once. */
void caveats_gather(caveat_list *caveats, const struct trace *trace,
		    const struct findings *findings);
void caveats_free(caveat_list *caveats);

/* How many records the recording lacks. */
uint64_t caveats_lost(const struct trace *trace);

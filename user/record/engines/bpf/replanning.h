/*
 * Replaces plans while the program runs, when a probe that a return shares with other paths turns
 * out to be in a hot loop, where it costs much and reports nothing.
 */
#pragma once

#include "user/record/engines/bpf/prober.h"

struct replanning {
	index_vec idle_probes, hot_late_probes;
	uint64_t idle_hits, hits_before;
	VEC(struct binary *) due;
};

/* Counts a hit on a SITE_SHARED probe that began and ended no call. */
void replanning_note_idle(struct replanning *replanning, struct prober *prober, uint32_t probe);

/* Makes the replacements that are due. It drains the ring, so no record handler may call it. */
void replanning_run(struct replanning *replanning, struct prober *prober);

void replanning_free(struct replanning *replanning);

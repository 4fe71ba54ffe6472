/*
 * Finds the statistics that are incomplete: those of a function that the overhead budget dropped,
 * and of every function of a task with lost records, a gap or damage, since any of them may have
 * been called there.
 */
#pragma once

#include "user/model/trace.h"

enum loss_kind {
	LOSS_DROPPED = 1 << 0,
	LOSS_RECORDS = 1 << 1,
	LOSS_GAP = 1 << 2,
	LOSS_DAMAGE = 1 << 3,
};

/* The loss that an event marks, or 0. */
unsigned loss_of_event(const struct event *event);

/* A set of losses in a few words; NULL for the empty one. */
const char *loss_text(unsigned losses);

/* Call these after reading the trace. If that met a mark, the first call reads it once more. */
unsigned losses_of_function(struct trace *trace, uint32_t function);
unsigned losses_of_task(struct trace *trace, uint32_t task);

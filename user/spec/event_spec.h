/* What -E and --sample ask to record. */
#pragma once

#include "user/spec/pattern.h"

#define DEFAULT_SAMPLE_RATE 997

struct event_spec {
	pattern_vec tracepoints; /* GROUP:NAME, without its @kernel */
	pattern_vec probes; /* PROVIDER:NAME, of USDT */
	bool wants_schedule; /* linux:schedule was named */
	uint32_t sample_rate; /* per second on the processor; 0 for none */
};

/* Adds one event or pattern, or describes what is wrong with it. */
int event_spec_add(struct event_spec *spec, const char *text, enum matching matching);

/* NULL stands for the default rate. */
int event_spec_set_rate(struct event_spec *spec, const char *text);
void event_spec_free(struct event_spec *spec);

/* Whether patterns match an event, given as PROVIDER:NAME. `module` is a file's name, or "". */
bool event_spec_names(pattern_vec *patterns, const char *event, const char *module);

/* The events that are recorded without being asked for. The list ends with NULL. */
extern const char *const builtin_events[];

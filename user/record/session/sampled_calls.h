/* Finds the calls that --snapshot-on asks for in the stacks of samples and waits. */
#pragma once

#include "user/base/table.h"
#include "user/spec/storage_spec.h"
#include "user/store/catalog.h"
#include "user/store/event_values/samples.h"
#include "user/symbols/demangle.h"

/* The text is the receiver's to free. */
typedef void slow_call_handler(void *context, uint32_t task, uint64_t start, uint64_t end,
			       char *text);

/* To be zeroed, but for the first five members. */
struct sampled_calls {
	struct storage_spec *spec;
	const struct catalog *catalog;
	enum demangling demangling;
	slow_call_handler *handler;
	void *context;
	struct table functions; /* by a symbol's text */
	struct table tasks;
	uint64_t doubts; /* rows of stacks past a limit that were not taken for one call */
	struct sample sample;
};

/* `is_probed` says that the task is in a call whose own end will be judged. */
void sampled_calls_take(struct sampled_calls *calls, uint32_t task, const struct event *event,
			bool is_probed);

/* Call this when a probe has seen a call begin of a function that has a limit. */
void sampled_calls_note_entry(struct sampled_calls *calls, uint32_t task, uint32_t function);

/* Call this when a probed call has been reported, so that it is not reported again. */
void sampled_calls_forget(struct sampled_calls *calls, uint32_t task);

/* Reports the calls that go on and on, or with UINT64_MAX all that are past their limits. */
void sampled_calls_check(struct sampled_calls *calls, uint64_t now);
void sampled_calls_warn_of_doubts(const struct sampled_calls *calls);
void sampled_calls_free(struct sampled_calls *calls);

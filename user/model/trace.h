/* A recording as the user asked to see it: filtered, with names, on the plain or the net clock. */
#pragma once

#include "user/base/range.h"
#include "user/model/filter/filter.h"
#include "user/model/lookup/addresses.h"
#include "user/model/lookup/function_names.h"
#include "user/store/reader.h"

struct trace_query {
	struct filter_spec *filter;
	enum demangling demangling;
	bool net; /* durations leave the probes' overhead out */
	struct time_range range;
	index_vec task_ids; /* none for all */
	uint32_t topics; /* a bit for each enum topic whose events are wanted */
};

/* Counts of the events that have been read so far. */
struct trace_counts {
	uint64_t events; /* entries and exits, before any filter */
	uint64_t lost, gaps;
};

/* What losses.c has worked out so far. Each array holds sets of enum loss_kind. */
struct loss_cache {
	bool has_dropped;
	struct range
		span; /* see losses_span(); empty if every function had its probes throughout */
	uint32_t *dropped; /* by function; NULL until the first question */
	uint32_t *of_names; /* by the first function of a name; NULL until marks were sought */
	uint8_t *of_tasks;
	uint8_t of_all; /* those of tasks without a call, in which any function may have run */
};

struct trace {
	const char *name;
	struct reader *reader;
	const struct catalog *catalog;
	struct filter *filter;
	struct details *details;
	struct addresses *addresses;
	struct function_names names;
	bool net, all_events;
	uint32_t topics;
	uint64_t origin; /* see trace_origin(); 0 until that is called */
	uint64_t start, stop; /* of the time range */
	index_vec tasks; /* the numbers of those that were asked for */
	uint32_t first_wait; /* the function that stands for waiting; pre-emption is the next */
	struct trace_counts counts;
	struct loss_cache losses;
	struct trace *sampled; /* if its calls only stand for samples: the trace that has those */
	int converted; /* and then the descriptor that it reads and owns */
};

/* Fills a zeroed trace, but for its reader and tasks. Adds the waits to the catalog's functions. */
void trace_prepare(struct trace *trace, struct catalog *catalog, const char *name,
		   const struct trace_query *query);
void trace_release(struct trace *trace);

/* For one from trace_open(). */
void trace_free(struct trace *trace);

/* The name that a function is shown under. */
static inline const char *trace_name(struct trace *trace, uint32_t function)
{
	return function_names_get(&trace->names, function)->text;
}

/* What patterns are matched against. */
struct subject trace_subject(struct trace *trace, uint32_t function);

static inline bool trace_is_wait(const struct trace *trace, uint32_t function)
{
	return function - trace->first_wait < 2;
}

/* The arguments or the result that an entry or an exit carries; NULL for a wait's. */
static inline const uint8_t *trace_call_values(const struct trace *trace, const struct event *event)
{
	return trace_is_wait(trace, event->function) ? NULL : event->values;
}

/* Whether it can hold events with topics, such as the lifecycle. Format 1 and uftrace's cannot. */
bool trace_has_topics(const struct trace *trace);

bool trace_is_user_entry(const struct trace *trace, const struct event *event);

/*
 * Where elapsed times count from: the first call, since the loader and the lifecycle come well
 * before that. In a recording of version 1 or of uftrace's, and in one without calls, the first
 * event. A live trace has UINT64_MAX until its first call has come.
 */
uint64_t trace_origin(struct trace *trace);

/* The path of the program that was launched. */
const char *trace_program(const struct trace *trace);

/* The path of an image's program, and what `graph` calls its session. NO_IMAGE is allowed. */
const char *trace_image_program(const struct trace *trace, uint32_t image);
uint64_t trace_image_session(const struct trace *trace, uint32_t image);

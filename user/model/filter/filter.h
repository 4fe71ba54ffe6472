/*
 * Applies the filters and triggers to events, when recording and when reading. Marks of loss always
 * pass. So do a task's renaming and exit, though perhaps as hidden events.
 */
#pragma once

#include "user/model/filter/rules.h"

struct filter;
struct task_filter;

/* The catalog may grow while the filter is in use. */
struct filter *filter_create(struct filter_spec *spec, const struct catalog *catalog,
			     enum demangling demangling);
void filter_free(struct filter *filter);

/*
 * Sets a new filter up for reading. Frames that anything but -t and -C rejects then come out as
 * hidden events, since self times and the remaining stack depend on them. With `net`, -t leaves the
 * overhead out of a duration; a task's time minus its overhead must then never run backwards.
 */
void filter_use_for_reading(struct filter *filter, bool net);

/* For a reader whose catalog may yet gain frames in the kernel. */
void filter_expect_kernel(struct filter *filter);

/* Says on stderr which rules for the kernel have nothing in the catalog to act on. */
void filter_mention_unmatched(struct filter *filter);

/*
 * After a spec that `may_change` has changed: call the first, and then the second for every task.
 * The frames that are open stay as shown or hidden as they were.
 */
void filter_reconsider(struct filter *filter);
void task_filter_reconsider(struct task_filter *task);

struct rules *filter_rules(struct filter *filter);

/*
 * trace_on, trace_off and finish act on all tasks, from the time of their call. A task sees those
 * of the others only if it is filtered after them. To be exact, filter all tasks once and then call
 * this, after which the filter keeps to the calls that it has seen.
 */
void filter_settle_switching(struct filter *filter);

/* Does trace_on, trace_off or finish on behalf of no task. */
void filter_switch(struct filter *filter, uint64_t time, uint32_t actions);
bool filter_has_finished(const struct filter *filter);

/* The events put into a task's sink come out at `output`, those that pass, and in order. */
struct task_filter *filter_begin_task(struct filter *filter, struct event_sink output);
struct event_sink task_filter_sink(struct task_filter *task);

/* Whether the innermost open call is not shown. */
bool task_filter_hides_call(const struct task_filter *task);

/* Lets out the entries held back by -t whose frames, still open at `now`, have lasted enough. */
void task_filter_advance(struct task_filter *task, uint64_t now);

/* Makes an exit for the frames that are still open obey trace_off and finish. */
void task_filter_amend_end(const struct task_filter *task, struct event *end);

/* Frames that are still open stay so. */
void task_filter_end(struct task_filter *task);

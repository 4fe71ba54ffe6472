/*
 * Applies the filters and triggers to events, both when recording and when reading. LOST and GAP
 * marks always pass. So do a task's renaming and exit, though perhaps as hidden events.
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
 * trace_on, trace_off and finish act on all tasks, but a task sees another's only if it is filtered
 * later. For exact results, filter all tasks once and then call this: it freezes the times at which
 * tracing was switched.
 */
void filter_settle_switching(struct filter *filter);

/* Applies trace_on, trace_off or finish from outside any task, as for a signal or the agent. */
void filter_switch(struct filter *filter, uint64_t time, uint32_t actions);
bool filter_has_finished(const struct filter *filter);

/* Events put into the task's sink come out at `output`, in order, if they pass. */
struct task_filter *filter_begin_task(struct filter *filter, struct event_sink output);
struct event_sink task_filter_sink(struct task_filter *task);

/* Whether the innermost open call is not shown. */
bool task_filter_hides_call(const struct task_filter *task);

/* Emits the entries that -t has deferred, if their frames have lasted long enough by `now`. */
void task_filter_advance(struct task_filter *task, uint64_t now);

/* Adjusts the exit that is made up for frames still open, for trace_off and finish. */
void task_filter_amend_end(const struct task_filter *task, struct event *end);

/* Emits what is deferred and frees the task's filter. Open frames get no exits. */
void task_filter_end(struct task_filter *task);

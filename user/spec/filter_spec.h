/* Which of the calls that were seen are kept. The same rules apply when recording and reading. */
#pragma once

#include "user/spec/pattern.h"
#include "user/spec/trigger.h"

/* Which frames in the kernel are kept. These rules do not bear on what is probed. */
struct kernel_filter {
	pattern_vec only, never; /* -F and -N with @kernel */
	/* The rest apply only when reading. */
	uint32_t depth; /* -K: levels; 0 for no limit */
	bool is_expected; /* -k or -K: the user is told if there are none */
	bool shows_outside; /* --kernel-full: also those outside of user frames */
	bool hides_user; /* --kernel-only */
};

struct filter_spec {
	pattern_vec only; /* -F: these, and what they call */
	bool has_focus; /* the last of those is the FUNC of `graph FUNC` */
	pattern_vec never; /* -N: not these, nor what they call */
	pattern_vec triggered; /* -T, -C and -H */
	VEC(struct trigger) triggers; /* one for each of those patterns */
	pattern_vec locations; /* -L; negative with @hide */
	struct kernel_filter kernel;
	enum matching matching; /* of the patterns that are added from now on */
	uint32_t deepest; /* --max-stack: levels, counted from the top; 0 for no limit */
	bool switched_by_signals; /* --signal */
	bool may_change; /* -g: so nothing may be left unprobed for its sake */
	bool starts_off; /* --trace=off */
	uint32_t depth; /* -D: levels, counted from each -F match; 0 for no limit */
	uint64_t shortest; /* -t, in nanoseconds */
	uint32_t smallest; /* -Z: functions of fewer bytes are left out */
	bool no_schedule; /* --no-sched */
	bool no_preemption; /* --no-sched-preempt */
	bool no_library_calls;
	bool no_events;
	bool keeps_instants; /* even then, since -E has asked for them */
	bool all_events; /* --event-full: also those outside of functions */
};

/* A moment: on the recording's clock, or counted from its first event. */
struct moment {
	uint64_t time;
	bool is_given, is_elapsed;
};

struct time_range {
	struct moment start, stop;
};

/* Adds a trigger as -T takes it, with `actions` besides those that it names. */
int filter_spec_add(struct filter_spec *spec, const char *text, uint32_t actions);

/* Adds FILE or FILE@hide. */
int filter_spec_add_location(struct filter_spec *spec, const char *text);
void filter_spec_free(struct filter_spec *spec);

/* Whether -L lets the functions of a source file be shown. NULL stands for an unknown one. */
bool filter_spec_admits_file(struct filter_spec *spec, const char *file);

/* The actions of all triggers together, without those of `only` and `never`. */
uint32_t filter_spec_actions(const struct filter_spec *spec);
bool filter_spec_has_conditions(const struct filter_spec *spec);

/* For a pattern in `triggered`: which of -C, -H and -T gave it; whether -F or -N has it too. */
const char *filter_spec_option(const struct filter_spec *spec, const struct pattern *triggered);
bool filter_spec_is_filter(const struct filter_spec *spec, const struct pattern *triggered);

/* Whether a pattern or an option is about frames in the kernel. */
bool filter_spec_is_about_kernel(const struct filter_spec *spec);

/* Which waits a recording that is made with the filter lacks, in words; NULL if it has all. */
const char *filter_spec_unrecorded_waits(const struct filter_spec *spec);

/* How many levels of calls, from each -F match, can have an effect on the trace; 0 for any. */
uint32_t filter_spec_reach(const struct filter_spec *spec);

/* Parses START~STOP, of which either may be missing. A time with a unit is an elapsed one. */
int parse_time_range(const char *text, struct time_range *range);

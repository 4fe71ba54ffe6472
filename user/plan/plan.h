/* What a planner has decided for one module: which instructions report, and what each means. */
#pragma once

#include "user/base/range.h"
#include "user/plan/values/layouts.h"

/* A site is a probed instruction. With no flags, it shows only that frames below sp have ended. */
enum site_flag {
	SITE_ENTRY = 1 << 0, /* each call to `function` passes exactly one of these */
	SITE_LOOPS = 1 << 1, /* with SITE_ENTRY: it is also hit again within that call */
	SITE_CALL = 1 << 2, /* calls `callee` */
	SITE_TAIL = 1 << 3, /* jumps to `callee` */
	SITE_CONDITIONAL = 1 << 4, /* with SITE_TAIL: if the processor's flags say so */
	SITE_POINTER = 1 << 5, /* with either: the callee is known only when the probe is hit */
	SITE_RETURN = 1 << 6, /* a return instruction */
	SITE_SHARED = 1 << 7, /* also on paths with no call, so perhaps in a hot loop */
	SITE_LANDING = 1 << 8, /* where an exception or a long jump arrives */
	SITE_SWITCH = 1 << 9, /* about to switch stacks */
	SITE_CHECKED = 1 << 10, /* the new frame may return to code that has no probes */
	SITE_URETPROBE = 1 << 11, /* not an instruction, but the return of the function there */
	/* In a separable plan. */
	SITE_LEAVES = 1 << 12, /* `function` may jump to `callee`, traced or not */
	SITE_REMOVED = 1 << 13,
	SITE_HOT_LANDING = 1 << 14, /* needed only while one of `plan.unwound` is traced */
};

struct site {
	uint64_t address;
	uint32_t function, callee;
	uint16_t flags;
	uint16_t depth; /* words on the stack above which the return address lies */
	uint8_t words; /* how many to read from there: enough for every implied caller */
	uint8_t probe; /* enum probe_class */
	uint8_t length;
	uint16_t results; /* the enum result_kind to read, of a frame that has just returned */
	bool lowers_stack; /* its hits report the stack pointer UNPUSHED_SLOT lower */
};

typedef VEC(struct site) site_vec;

enum return_flag {
	RETURN_COVERED = 1 << 0, /* a probe follows at once on every path from here */
	RETURN_SHARED = 1 << 1, /* if the caller's SITE_SHARED probes are in place */
	RETURN_IMPLIES_ENTRY = 1 << 2, /* the callee's entry probe also stands for the caller's */
	RETURN_PAUSED = 1 << 3, /* it was covered, and will be in the callee's next window */
};

/* The instruction after a call. */
struct return_point {
	uint64_t address;
	uint32_t caller, callee;
	uint16_t depth; /* with RETURN_IMPLIES_ENTRY: as for a site, at the call */
	uint8_t flags;
	uint8_t call_length;
};

enum entry_method {
	ENTRY_NONE,
	ENTRY_OWN, /* probes in the function, or in its first callees */
	ENTRY_AT_CALLERS,
};

struct planned_function {
	const struct layout *arguments, *result; /* NULL if none are recorded */
	uint16_t counters; /* the enum result_kind to read at its entry and its exit */
	uint16_t results_behind; /* the enum result_kind to read behind a call to it */
	uint16_t results_within; /* and at its own returns */
	uint32_t owner; /* itself, unless it is a fragment of another function */
	uint8_t entry; /* enum entry_method */
	uint8_t problem; /* enum problem */
	bool selected : 1; /* by -P and -U */
	bool decides : 1; /* matches -F or -N, so it matters wherever it is called */
	bool shows_callees : 1; /* -D and -N leave depth for them */
	bool open : 1; /* may have callers that the call graph does not know */
	bool ends_frames : 1; /* a traced frame may end when a call to it returns */
	bool tail_calls : 1;
	bool reentered : 1; /* may be entered again before its caller goes on */
	bool switches_stacks : 1;
	bool splits_stack : 1; /* see split_prologue.h */
	bool opaque : 1; /* nothing in it may be probed */
	bool ends_thread : 1;
	bool cancels_thread : 1;
	bool uretprobe : 1;
	bool hot : 1; /* it gets no SITE_SHARED probes */
	bool probes_pointers : 1; /* its indirect calls are SITE_POINTER */

	bool leaks : 1; /* it may end unseen, as by a tail call into a library */

	/* In a separable plan. */
	bool carries : 1; /* it is traced, or a traced function may jump to it */
	bool exposed : 1; /* it may return to a place that no probe watches */
	bool named : 1; /* by an option, so it is paused when it is too hot, and never given up */
	bool dropped : 1; /* its probes do not count now */
	bool is_paused : 1; /* dropped, but only until its next window */
	bool is_unwound : 1; /* listed in `plan.unwound` */
	uint16_t pauses; /* how many there have been; a frame from before the last is over */

	/* For the mcount engine; see patch_plan.h. */
	bool is_dispatched : 1; /* its address is taken */
	bool hooks_returns : 1;
	bool bare_return : 1; /* a return has no hook; `returns` has the calls just before */
	bool reports_itself : 1; /* through the hooks of -finstrument-functions */
	uint8_t intercept; /* 1 more than an enum intercept, or 0 */
};

enum problem {
	PROBLEM_NONE,
	PROBLEM_UNDECODABLE,
	PROBLEM_NO_INSTRUCTION,
	PROBLEM_NO_STUB,
	PROBLEM_RETURNS_TWICE,
	PROBLEM_HOT_LOOP,
	PROBLEM_NO_ROOM,
	PROBLEM_CALL_UNPATCHED,
	PROBLEM_COPIED,
	PROBLEM_CHANGING,
	PROBLEM_TOO_MANY,
};

/* Says that a site is one of those that see the return to a return point. */
struct return_probe {
	uint64_t site, point;
};

struct tail_jump {
	uint32_t from, to;
};

struct watched_variable {
	const char *name; /* the selection's */
	uint64_t address, size;
};

struct plan {
	struct module *module;
	struct planned_function *functions; /* parallel to the module's */
	site_vec sites; /* in address order */
	VEC(struct return_point) returns; /* likewise */
	bool is_separable; /* see separable.h; only such a plan keeps the next three */
	VEC(struct return_probe) return_probes; /* by site */
	VEC(struct tail_jump) jumps;
	index_vec unwound; /* the functions that an exception or a long jump was seen to end */
	struct layouts *layouts;
	VEC(struct watched_variable) variables;
	uint16_t pointer_results; /* to read behind a call through a pointer */
	range_vec data; /* as in the call graph */
	uint64_t body_return; /* likewise */
	enum probe_style style;
	bool is_outline; /* see outline_plan.h */
	bool covers_module; /* every return address inside the module is provided for, */
	bool has_opaque_code; /* except in code that cannot be decoded, or is in no function */
};

void plan_free(struct plan *plan);

const char *plan_problem_text(enum problem problem);

bool plan_sites_equal(const struct site *a, const struct site *b);

/* Whether the program reads a site's bytes as data. For late sites; `plan` may be NULL. */
bool plan_holds_data(const struct plan *plan, const struct site *site);

/* The site at an address, or NULL. */
const struct site *plan_site_at(const struct plan *plan, uint64_t address);

/* Numbers the uprobes of every binary, and groups them for linking. */
#pragma once

#include "bpf/abi.h"
#include "user/plan/analysis/call_graph.h"
#include "user/record/tasks/binaries.h"

enum probe_role {
	ROLE_PLANNED,
	ROLE_LATE, /* an exit probe that was added at run time */
	ROLE_STEP, /* of an exception; see unwinders.h */
	ROLE_JUMP, /* a long jump or a switch of stacks, whose arrival no outline sees */
	/* These hold the task. */
	ROLE_LOADER, /* libraries are about to change, or have */
	ROLE_SYSTEM_CALL, /* see watched_calls.h */
};

struct probe {
	struct site site;
	struct binary *binary;
	uint32_t twin; /* the same site in the plan before or after, or 0 */
	uint32_t idle; /* recent hits that began or ended no call */
	uint32_t recent; /* hits in the budget's window */
	uint32_t reading_cost; /* what its values cost at the last of those */
	uint8_t depth; /* of the stack at the last of those, as a logarithm */
	uint8_t role;
	bool off; /* its separable plan does not want it */
	bool lingers; /* off, but left in its link for as long as it is not hit */
	bool dormant; /* its plan is not in force */
	bool refused; /* by the kernel, or by the budget */
	bool is_paused; /* an extra that the budget refused; the next window brings it back */
};

/* Probes that are attached and detached together. The first one's number names the group. */
typedef VEC(index_vec) group_vec;

struct probed_binary {
	struct binary binary;
	index_vec hot; /* functions whose shared probes have been given up */
	group_vec groups; /* the plan's */
	size_t admitted; /* how many of those are to be attached so far; may be more than all */
	struct attachment *everywhere; /* the one for all processes, with --exe */
	bool is_outlined; /* see outline.h. Until that acts, it has no plan, or one for all. */
	bool is_unarmed; /* its outline is empty, so its processes have no links at all */
	bool has_withdrawn; /* some withdrawn extras are still attached */
	index_vec extras; /* the probes that are not the plan's; only grows */
	struct table late; /* the addresses of the late ones */
	struct table withdrawn; /* those of them that turned out to be in hot loops */
};

/* The probe number that belongs to no binary, for measuring what a hit costs. */
#define CALIBRATION_PROBE FIRST_SITE

/* It is at the start of the binaries' `state`. */
struct probes {
	struct binaries *binaries;
	VEC(struct probe) all; /* from CALIBRATION_PROBE + 1 on */
	uint16_t late_results; /* the enum result_kind that late probes read */
	bool misses_floats;
	bool watches_jumps;
	bool has_paused_guards; /* see probe_is_guard() */
	bool has_admitted; /* the probes of a running target, which go in group by group at first */
	uint8_t generation; /* of the links that are made now */
};

static inline struct probed_binary *probed_binary(const struct binary *binary)
{
	return (struct probed_binary *)binary;
}

/* The pointer lasts until the next probe is added. NULL for a number that is not in use. */
static inline struct probe *probes_get(const struct probes *probes, uint32_t number)
{
	size_t index = (size_t)number - CALIBRATION_PROBE - 1;

	return index < probes->all.count ? &probes->all.items[index] : NULL;
}

/* An outline has no probe where control lands, so without these its frames could end unseen. */
static inline bool probe_is_guard(const struct probe *probe)
{
	return probe->role == ROLE_STEP || probe->role == ROLE_JUMP;
}

/* As in struct instrumenter. */
void probes_plan(struct binaries *binaries, struct binary *binary);
void probes_free(struct binaries *binaries);

/* Adds a late probe, unless the instruction has a probe already. */
void probes_add_late(struct probes *probes, struct binary *binary, const struct site *site);

/* Adds a probe behind the system call that a probe comes before. False if none can go there. */
bool probes_watch_return(struct probes *probes, uint32_t number);

/* Numbers a plan's sites. A group of the binary's that has not changed keeps its numbers. */
group_vec probes_group(struct probes *probes, struct binary *binary, const struct plan *plan);

/* For an outline: adds a group whose probes are off, and the probes of ROLE_JUMP. */
void probes_add_group(struct probes *probes, struct binary *binary, const site_vec *sites);
void probes_watch_jumps(struct probes *probes, struct binary *program,
			const struct call_graph *call_graph);

/* Brings `off` up to date in a separable plan's group. Returns whether to link it anew. */
bool probes_review_group(struct probes *probes, const index_vec *group);
void groups_free(group_vec *groups);
const index_vec *groups_find(const group_vec *groups, uint32_t first_probe);

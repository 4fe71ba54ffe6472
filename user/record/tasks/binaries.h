/* The files that traced processes run, their plans, and the numbers of their probes. */
#pragma once

#include <sys/stat.h>

#include "bpf/abi.h"
#include "user/plan/patch/patches.h"
#include "user/plan/unwinders.h"
#include "user/store/catalog.h"

enum probe_role {
	ROLE_PLANNED,
	ROLE_LATE, /* an exit probe that was added at run time */
	ROLE_STEP, /* of an exception; see unwinders.h */
	/* Hooks, which hold the task. */
	ROLE_LOADER, /* libraries are about to change, or have */
	ROLE_SYSTEM_CALL, /* see watched_calls.h */
};

struct probe {
	struct site site;
	struct binary *binary;
	uint32_t twin; /* the same site in the plan before or after, or 0 */
	uint32_t idle; /* recent hits that told nothing */
	uint32_t recent; /* hits in the budget's window */
	uint8_t depth; /* of the stack at the last of those, as a logarithm */
	uint8_t role;
	bool off; /* its separable plan does not want it */
	bool lingers; /* off, but left in its link for as long as it is not hit */
	bool dormant; /* its plan is not in force */
	bool refused; /* by the kernel */
};

/* Probes that are attached and detached together. The first one's number names the group. */
typedef VEC(index_vec) group_vec;

struct binary {
	struct module *module;
	struct stat identity;
	bool is_program;
	struct plan *plan; /* NULL if nothing in it is traced */
	struct patches
		patches; /* for the mcount engine; a C library has some even without a plan */
	bool is_runtime;
	struct unwinder unwinder; /* the parts that have probes with ROLE_STEP */
	index_vec hot; /* functions whose shared probes have been given up */
	uint32_t catalog_module, first_function;
	group_vec groups; /* the plan's */
	size_t admitted; /* how many of those are to be attached so far; may be more than all */
	struct attachment *everywhere; /* the one for all processes, with --exe */
	bool has_withdrawn; /* extras that are still attached */
	index_vec extras; /* hooks and late probes; only grows */
	struct table late; /* their addresses */
	struct table withdrawn; /* those of them that turned out to be in hot loops */
	struct table definitions; /* see calls.c */
	struct code_places *places; /* see frame_names.c */
};

/* The probe number that belongs to no binary, for measuring what a hit costs. */
#define CALIBRATION_PROBE FIRST_SITE

struct binaries {
	struct selection *selection;
	struct catalog *catalog;
	VEC(struct binary *) all;
	VEC(struct probe) probes; /* from CALIBRATION_PROBE + 1 on */
	uint16_t late_results; /* the enum result_kind that late probes read */
	bool for_shadow_stack; /* the process whose files are being opened may have one */
	bool misses_reals;
	bool has_dropped_steps; /* for the budget's sake */
	bool admits_slowly; /* a new binary's groups are not attached until they are admitted */
	uint8_t generation; /* of the links that are made now */
	struct table omitted; /* by catalog number */
};

/* Takes over `fd`. A file that is already known is not read again. */
int binaries_open(struct binaries *binaries, int fd, const char *path, bool is_program,
		  struct binary **binary);
void binaries_free(struct binaries *binaries);

/* The pointer lasts until the next probe is added. NULL for a number that is not in use. */
static inline struct probe *binaries_probe(const struct binaries *binaries, uint32_t number)
{
	size_t index = (size_t)number - CALIBRATION_PROBE - 1;

	return index < binaries->probes.count ? &binaries->probes.items[index] : NULL;
}

/* Adds a late probe, unless the instruction has a probe already. */
void binaries_add_late(struct binaries *binaries, struct binary *binary, const struct site *site);

/* Adds a hook behind the system call that a hook comes before. False if none can go there. */
bool binaries_watch_return(struct binaries *binaries, uint32_t number);

/* Numbers a plan's sites. A group of the binary's that has not changed keeps its numbers. */
group_vec binaries_group(struct binaries *binaries, struct binary *binary, const struct plan *plan);

/* Brings `off` up to date in a separable plan's group. Returns whether to link it anew. */
bool binaries_review_group(struct binaries *binaries, const index_vec *group);

void groups_free(group_vec *groups);
const index_vec *groups_find(const group_vec *groups, uint32_t first_probe);

/* Lists a function as not probed, once; or all that the binary's plan has given up on. */
void binaries_omit(struct binaries *binaries, const struct binary *binary, uint32_t function,
		   const char *reason);
void binaries_note_problems(struct binaries *binaries, const struct binary *binary);

/* Whether the file has been written to since it was read. */
bool binary_is_stale(const struct binary *binary);

/* A traced process, and how its address space is kept up to date. */
#pragma once

#include "user/record/frames/address_space.h"
#include "user/record/tasks/binaries.h"

struct process {
	struct address_space space; /* first, so that a space can be cast to its process */
	uint32_t id;
	pid_t visible_id;
	struct binaries *binaries;
	unsigned tasks;
	bool has_image; /* the catalog knows which program it runs */
	bool is_unknown; /* its mappings are, since its parent is unknown */
	bool leaderless; /* its first thread has ended */
	/* What its lifecycle events have said so far. */
	struct {
		unsigned tasks; /* that have begun and not ended */
		bool has_begun;
		uint64_t last_end; /* of its tasks */
		int last_signal; /* that no handler took */
		char *path; /* of its program, or NULL if that is unknown */
		region_vec libraries; /* the first stretch of code of each */
	} life;
};

struct process *process_create(struct binaries *binaries, uint32_t id, pid_t visible_id);
void process_free(struct process *process);

/*
 * Reads its mappings, and has what is new instrumented. A failure means that some calls will be
 * missing, and is described for the user. `task` is any of its live tasks.
 */
int process_scan(struct process *process, pid_t task, uint64_t time);

/* For a process that ended before a scan: assumes that it ran `program`, mapped at `code`. */
void process_assume(struct process *process, struct binary *program, uint64_t code, uint64_t time);

/* Both copy the parent's mappings, as a fork does. Only the second adds them to the catalog. */
void process_copy(struct process *process, const struct process *parent);
void process_inherit(struct process *process, const struct process *parent, uint64_t time);

/* Forgets the old program's code. */
void process_exec(struct process *process);

/* Drops what is known about return addresses. */
void process_forget_places(struct process *process);

/* False if another file has taken the place of one of its binaries since the last scan. */
bool process_is_as_scanned(const struct process *process, pid_t task);

/* The binary that is its program, or NULL if that is unknown. */
struct binary *process_program(const struct process *process);

/* Says that anonymous code from `start` to `end` is the tracer's own. */
void process_add_runtime(struct process *process, struct binary *runtime, uint64_t start,
			 uint64_t end, uint64_t bias);

/* Adds a mapping to the catalog, if its binary has a plan. */
void process_list_mapping(struct process *process, const struct mapping *mapping, uint64_t time);

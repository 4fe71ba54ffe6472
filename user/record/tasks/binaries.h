/* The files that traced processes run, and the engine's callbacks that plan and instrument them. */
#pragma once

#include "user/record/frames/address_space.h"
#include "user/record/host/memory_map.h"

struct binaries;
struct process;
struct target;
struct task;

/* An engine's callbacks for binaries, processes and tasks. Any member may be left out. */
struct instrumenter {
	/* The sizes of its state, and of the structures in which it embeds the other three. */
	size_t state_size, binary_size, process_size, task_size;
	void (*plan)(struct binaries *binaries, struct binary *binary);
	/* Called for each newly mapped binary. It may set the mapping's `binary` to NULL. */
	int (*instrument)(struct process *process, pid_t task, const region_vec *regions,
			  const struct region *region, struct mapping *mapping);
	const struct return_prober *return_prober;
	void (*end_events)(struct task *task);
	void (*end_process)(struct process *process);
	void (*free)(struct binaries *binaries);
};

struct binaries {
	struct selection *selection;
	struct catalog *catalog;
	const struct instrumenter *instrumenter;
	void *state; /* the instrumenter's */
	struct capture *capture; /* or NULL */
	VEC(struct binary *) all;
	const struct target *target; /* what is attached to; of no kind if nothing is */
	bool for_shadow_stack; /* the process whose files are being opened may have one */
	struct table omitted; /* by catalog number */
};

/* Call this once the first two members are set, and before any file is opened. */
void binaries_init(struct binaries *binaries, const struct instrumenter *instrumenter);

/* Takes over `fd`. A file that is already known is not read again. */
int binaries_open(struct binaries *binaries, int fd, const char *path, bool is_program,
		  struct binary **binary);
void binaries_free(struct binaries *binaries);

/* Call this when a binary has got its first plan. */
void binaries_add_to_catalog(struct binaries *binaries, struct binary *binary);

/* These list as not probed one function, or all that the binary's plan has given up on. */
void binaries_omit(struct binaries *binaries, const struct binary *binary, uint32_t function,
		   const char *reason);
void binaries_note_problems(struct binaries *binaries, const struct binary *binary);

/* Whether the file has been written to since it was read. */
bool binary_is_stale(const struct binary *binary);

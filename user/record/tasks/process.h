/* A traced process: which binaries it has where, with their probes attached. */
#pragma once

#include "user/record/engines/bpf/attachment.h"

struct mapping {
	uint64_t start, end, bias, inode;
	struct binary *binary; /* NULL for code that comes from no ELF file */
};

/* The trampolines of a module that the mcount runtime has patched. */
struct area {
	struct binary *binary;
	uint64_t bias;
	uint64_t address, size;
};

typedef VEC(struct area) area_vec;

/* Moves a task that is in a trampoline to the instruction that this stands for. */
bool areas_leave_trampoline(const area_vec *areas, uint64_t *address, uint64_t *sp);

struct process {
	uint32_t id;
	pid_t visible_id;
	struct binaries *binaries;
	struct bpf_session *bpf; /* NULL under the mcount engine, which has areas for attachments */
	area_vec areas;
	bool has_image; /* the catalog knows which program it runs */
	bool unknown; /* which of its modules are patched */
	bool is_altered; /* its program differs in memory from the file, so it must get no probes */
	const char *lost_probes; /* or NULL: why its hits count no longer; see lost_probes.h */
	uint64_t probes_seen; /* when they were last found in place, if it is leaderless */
	unsigned tasks;
	/*
	 * Added to the generation of its links. Single probes fire in every process that shares
	 * their memory, and a child's must count as newer than its parent's.
	 */
	uint8_t lineage;
	bool leaderless; /* the kernel finds a link's process by its first thread, so none can be
			    added */
	VEC(struct mapping) mappings; /* of code, in address order */
	uint64_t signal_return; /* what its handlers return to, if that is in the vDSO; or 0 */
	VEC(struct attachment) attachments;
	struct table places; /* see returns.h */
	address_vec answered; /* return addresses */
	struct table own_exits; /* functions that have probes on their returns, by catalog number */
};

struct process *process_create(struct binaries *binaries, struct bpf_session *bpf, uint32_t id,
			       pid_t visible_id);
void process_free(struct process *process);

/*
 * These three probe what is new to the process. A failure means that some calls will be missing,
 * and is described for the user. `task` is any of its live tasks.
 */
int process_inherit(struct process *process, const struct process *parent, uint64_t time);
int process_scan(struct process *process, pid_t task, uint64_t time);
int process_attach(struct process *process, struct binary *binary);

/* For one that has ended before it could be scanned: it ran this program, with its code there. */
void process_assume(struct process *process, struct binary *program, uint64_t code, uint64_t time);

/* Takes over what a fork copies, and probes nothing. */
void process_copy(struct process *process, const struct process *parent);

/* Forgets the old image. With `new_leader`, the probes too: they belong to a thread that is gone.
 */
void process_exec(struct process *process, bool new_leader);

/* Drops what is known about return addresses. */
void process_forget_places(struct process *process);

struct attachment *process_attachment(struct process *process, const struct binary *binary);
const struct mapping *process_mapping(const struct process *process, uint64_t address);
uint64_t process_bias(const struct process *process, const struct binary *binary);
bool process_has_probes_in(const struct process *process, const struct mapping *mapping);

/* False if another file has taken the place of one of its binaries since the last scan. */
bool process_is_as_scanned(const struct process *process, pid_t task);

/* Fails with the news if its program's code, which begins there, is in memory of no file. */
int process_check_unmoved(const struct process *process, pid_t task, uint64_t code);

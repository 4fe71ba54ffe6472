/* The bpf engine's own state: that of each task and process, and the probes that they have. */
#pragma once

#include "user/record/engines/bpf/attachment.h"
#include "user/record/engines/bpf/calibration.h"
#include "user/record/engines/bpf/probes.h"
#include "user/record/sources/samples/user_stacks.h"
#include "user/record/sources/scheduler/kernel_activity.h"

struct probed_task {
	struct task task;
	struct task_activity activity;
	struct task_stacks stacks;
	uint32_t last_probe;
	uint8_t last_generation;
	bool awaits_snapshot; /* until then, nothing is known of its frames */
	uint64_t followed_since; /* by the sources; later children inherit that */
	uint64_t highest_sp;
};

struct probed_process {
	struct process process;
	VEC(struct attachment) attachments;
	struct table answered; /* return addresses for which no task is held again */
	bool is_modified; /* its program has been patched in memory, so it gets no probes */
	const char *lost_probes; /* or NULL: why its hits count no longer; see lost_probes.h */
	uint64_t next_rescan; /* the earliest that a sample in unknown code may prompt */
	uint64_t probes_seen; /* when they were last found in place, if it is leaderless */
	/*
	 * Added to the generation of its links. Single probes fire in every process that shares
	 * their memory, and a child's must count as newer than its parent's.
	 */
	uint8_t generation_offset;
};

/* It is the binaries' `state`. */
struct prober {
	struct probes probes;
	struct tasks *tasks;
	struct bpf_session *bpf;
	volatile struct shared_state *shared; /* the BPF programs' */
	struct probe_costs costs;
	VEC(struct attachment) retired; /* of ended processes; see prober_end_process() */
	bool attaches; /* to running processes, so no task is held at a fork or an exec */
	struct binary *system_wide; /* the program, if it is probed in every process */
	uint64_t hits, stepped_hits;
	uint64_t linking_time; /* spent on whole processes, for the budget to take */
	uint64_t forks;
};

#define LOST_WITH_LEADER "probes were lost, as the main thread had ended"

static inline struct probed_task *probed_task(const struct task *task)
{
	return (struct probed_task *)task;
}

static inline struct probed_process *probed_process(const struct process *process)
{
	return (struct probed_process *)process;
}

static inline struct prober *prober_of(const struct process *process)
{
	return process->binaries->state;
}

/* A failure means that some calls will be missing, and is described for the user. */
int process_attach(struct process *process, struct binary *binary);
struct attachment *process_attachment(const struct process *process, const struct binary *binary);

/* Whether it runs a program whose outline is empty. */
bool process_is_unarmed(const struct process *process);
bool mapping_has_probes(const struct mapping *mapping);

/* As process_forget_places(); tasks are then held again for the addresses that were answered. */
void prober_forget_places(struct process *process);

/* As lifecycle_scan(), process_inherit() and process_exec(), but they also update the probes. */
void prober_scan(struct task *task);
int prober_inherit(struct process *process, const struct process *parent, uint64_t time);
void prober_exec(struct process *process, bool has_new_leader);

/* Call this for each process when a binary that is mapped already has got a plan, or another. */
void prober_see_plan(struct process *process, const struct binary *binary, bool is_first);

/* Makes the sources follow a task that is running already. */
void prober_follow(struct task *task);

/* Attaches what has been admitted of a binary, in every process that has it. */
void prober_attach_everywhere(struct prober *prober, struct binary *binary);

/*
 * These attach, or detach, all that the processes of an outlined program need beside its
 * functions.
 */
void prober_arm(struct prober *prober, struct binary *program);
void prober_disarm(struct prober *prober, struct binary *program);

/* Between these calls, a task's hits are ignored and a snapshot of its stack is requested. */
void prober_await_snapshot(struct task *task);
void prober_stop_awaiting(struct task *task);
void prober_end_events(struct task *task);

/* Whether some process goes on without its first thread. Closing a link would take its probes. */
bool prober_any_leaderless(const struct prober *prober);
void prober_end_process(struct process *process);

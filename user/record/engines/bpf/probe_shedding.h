/* Takes probes of separable plans out of the running processes, and says so in the trace. */
#pragma once

#include "user/record/engines/bpf/prober.h"
#include "user/record/engines/bpf/probes.h"
#include "user/record/engines/dropping.h"

struct probe_shedding {
	struct prober *prober;
	VEC(struct binary *) touched;
	name_vec names, paused; /* of what has been dropped, or paused, since the last mark */
	size_t dropped; /* functions, in all */
	bool has_dropped_steps; /* and said so */
	bool has_failed; /* to replace a link */
};

/* Gives up a probe that is hit `rate` times a second. Nothing changes in a process yet. */
void probe_shedding_remove(struct probe_shedding *shedding, uint32_t probe, uint64_t rate);

/*
 * Has the next relinking bring back the late probes that were given up, and perhaps the guards.
 * If there are any, call the second function once the ring holds no record from before that.
 */
bool probe_shedding_restore(struct probe_shedding *shedding, bool needs_guards);
void probe_shedding_trust_restored(struct probe_shedding *shedding);

/* Lists `what` as no longer recorded. */
void probe_shedding_note(struct probe_shedding *shedding, const char *what, uint64_t rate,
			 const char *unit);

/* Marks the binary's links for review by probe_shedding_apply(). */
void probe_shedding_touch(struct probe_shedding *shedding, struct binary *binary);

/* Whether a probe is still in force, or will be once the removals have been made. */
bool probe_shedding_keeps(const struct probe *probe);

/* Brings the links of the touched binaries up to date, and tells no task. */
void probe_shedding_relink(struct probe_shedding *shedding);

/* Makes the removals, and marks them in a task, which may be NULL. It does not drain the ring. */
void probe_shedding_apply(struct probe_shedding *shedding, struct task *task);
void probe_shedding_free(struct probe_shedding *shedding);

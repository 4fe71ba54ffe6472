/* Takes probes of separable plans out of the running processes, and says so in the trace. */
#pragma once

#include "user/record/tasks.h"

struct thinning {
	struct tasks *tasks;
	VEC(struct binary *) touched;
	VEC(char *) names; /* of what has been dropped since the last mark */
	size_t dropped; /* functions, in all */
};

/* Gives up a probe that is hit `rate` times a second. Nothing changes in a process yet. */
void thinning_remove(struct thinning *thinning, uint32_t probe, uint64_t rate);

/* Notes that something else than a function is no longer recorded. */
void thinning_note(struct thinning *thinning, const char *what, uint64_t rate, const char *unit);

/* Has the binary's links looked over when the removals are applied. */
void thinning_touch(struct thinning *thinning, struct binary *binary);

/* Whether a probe is still in force, or will be once the removals have been made. */
bool thinning_keeps(const struct probe *probe);

/* Makes the removals, and marks them in a task, which may be NULL. It does not drain the ring. */
void thinning_apply(struct thinning *thinning, struct task *task);
void thinning_free(struct thinning *thinning);

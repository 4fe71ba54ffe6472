/* Keeps the patches of the attached processes as the plans are, and takes them out in the end. */
#pragma once

#include "user/plan/patch/patch_sites.h"
#include "user/record/engines/mcount/mcount_engine.h"
#include "user/record/injection/injection.h"

struct live_binary {
	struct binary binary;
	struct running_code running;
	bool *is_dropped; /* which `running` points to */
	bool must_replan;
};

struct live_process {
	struct process process;
	uint32_t generation; /* of its patches, as far as that is known */
	uint64_t exec_time; /* of the program that this is about */
	bool has_failed; /* it is left alone until its next exec */
};

struct patcher {
	struct mcount *mcount;
	struct fence *fence; /* NULL without BPF */
	uint64_t fence_time; /* when it was last needed */
	struct binary *runtime; /* for walks of stacks */
	uint32_t generation; /* of the plans */
	uint64_t longest_pause;
};

static inline struct live_binary *live_binary(const struct binary *binary)
{
	return (struct live_binary *)binary;
}

static inline struct live_process *live_process(const struct process *process)
{
	return (struct live_process *)process;
}

/* Gives a process that is not traced yet, or has a new program, its tasks and its patches. */
int patcher_attach(struct patcher *patcher, pid_t process);

/* Patches a traced process anew, if it has other libraries or an older plan. Marks a failure. */
void patcher_update(struct patcher *patcher, struct task *task);

/* Does either for the processes that have forked or run a program since the last call. */
void patcher_review(struct patcher *patcher);

/* Also from the children that were never seen. */
void patcher_withdraw_all(struct patcher *patcher);

/* Makes side-band events of what the BPF programs say about waits, system calls and interrupts. */
#pragma once

#include "user/record/sources/scheduler/kernel_stacks.h"
#include "user/record/tasks/tasks.h"

/* A task's present or next time off the processor. */
struct scheduling {
	uint64_t left, woken; /* 0 until it has happened */
	uint64_t settled; /* its waits up to this time have been dealt with */
	uint64_t signals; /* that were pending when it was woken */
	enum wait_state state;
	uint64_t argument; /* the first of the system call that it last slept in */
	uint64_t ip, sp; /* of that call */
	uint32_t call;
	bool was_cut_short; /* that sleep was interrupted */
	bool has_timed_out; /* or it ended for lack of what it waited for */
	uint64_t ran; /* for how long the task has run since */
	bool is_in_call; /* its present sleep is in a system call */
	struct party waker;
	char waker_name[COMM_SIZE];
	struct wait_file file; /* for the record whose time is `file_time` */
	uint64_t file_time;
	bool is_file_guessed;
};

/* What a task's records so far have said. It is zeroed at first. */
struct task_activity {
	struct scheduling scheduling;
	uint32_t kernel_frames[KERNEL_FRAME_KINDS]; /* each one's open function plus 1, or 0 */
	uint32_t call; /* the number of the last system call */
};

struct kernel_activity {
	struct tasks *tasks;
	struct bpf_session *bpf;
	uint64_t start; /* of the programs' work */
	struct kernel_stacks stacks;
	struct table calls; /* by number: 1 more than the catalog's function */
	struct value_builder builder;
};

static inline bool record_is_activity(const struct record *record)
{
	return record->kind >= RECORD_LEAVING && record->kind <= RECORD_KERNEL_EXIT;
}

/* After some of the task's records were lost. */
static inline void task_activity_forget(struct task_activity *task)
{
	*task = (struct task_activity){ .scheduling.settled = task->scheduling.settled };
}

/* Also tells the programs which arguments of each system call to read. */
void kernel_activity_init(struct kernel_activity *kernel, struct tasks *tasks,
			  struct bpf_session *bpf);

/* Returns false if the record makes no event. Its values last until the next call. */
bool kernel_activity_translate(struct kernel_activity *kernel, const struct address_space *space,
			       struct task_activity *task, const struct activity_record *record,
			       size_t size, struct side_event *side);

/* For the leaving or returning record with this time, which must come next. */
void kernel_activity_note_file(struct kernel_activity *kernel, struct task_activity *task,
			       const struct file_description *file, uint64_t time);
void kernel_activity_free(struct kernel_activity *kernel);

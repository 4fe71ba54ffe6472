/* Marks where exceptions and panics are thrown, and which frames they unwind. */
#pragma once

#include "user/record/frames/track.h"

/* A task is at one of the steps of an exception. */
struct unwind_step {
	enum intercept step;
	uint64_t value;
	uint64_t time, sp;
	uint64_t return_address; /* at `sp`; 0 if the step was seen at a call */
	const struct binary *binary; /* and the place in it, under the bpf engine */
	uint64_t address;
};

/* Notes what the options leave without marks. */
void unwinds_note_limits(const struct selection *selection, struct catalog *catalog);

void unwinds_take(struct task *task, const struct unwind_step *step);

/* For a hit of a probe with ROLE_STEP. */
void unwinds_hit(struct task *task, const struct probe *probe, const struct hit_record *hit);

/* Just before the exit of a frame that is `unwound`. */
void unwinds_note_exit(struct task *task);

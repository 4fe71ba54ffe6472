/* Marks where exceptions and panics are thrown, and which frames they unwind. */
#pragma once

#include "arch/abi/intercepts.h"
#include "user/record/frames/input.h"
#include "user/record/frames/track.h"

/* A task is at one of the steps of an exception. */
struct unwind_step {
	enum intercept step;
	uint64_t value;
	uint64_t time, sp;
	uint64_t return_address; /* at `sp`; 0 if the step was seen at a call */
	const struct binary *binary; /* and the place in it, if a probe saw the step */
	uint64_t address;
};

void unwinds_take(struct track *track, const struct unwind_step *step);

/* Takes an INPUT_UNWINDER_HIT. */
void unwinds_hit(struct track *track, const struct input *hit);

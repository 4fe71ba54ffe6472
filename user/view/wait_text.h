/* A wait's details, and short durations, for running text. */
#pragma once

#include "user/model/waits/stack_at_time.h"
#include "user/view/output/output.h"

struct duration_text {
	char text[32];
};

/* Three digits and a unit, as in "20.1 ms". */
struct duration_text duration_text(uint64_t nanoseconds);

/* These begin with their punctuation, and write nothing if the recording lacks the details. */
void output_wait_start(struct output *output, const struct wait *wait);
void output_wait_end(struct output *output, struct stack_at_time *stack_at_time,
		     const struct wait *wait);

void output_kernel_stack(struct output *output, const char *stack);

/* "CAUSE, woken by WAKER", or for a pre-emption "CAUSE by TASK". */
void output_wait_summary(struct output *output, struct stack_at_time *stack_at_time,
			 const struct wait *wait);

/*
 * ", for 10.0.0.1:80", if a poll's descriptor became ready; for a line that lacks the wait's
 * start.
 */
void output_wait_ready(struct output *output, const struct wait *wait);

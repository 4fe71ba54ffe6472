/*
 * The values of an instant event that holds a user stack: of TOPIC_SAMPLE, where a task ran at a
 * tick of the clock; of TOPIC_WAIT_STACK, where it slept. That lies in its wait or just after.
 */
#pragma once

#include "user/store/values.h"

#define FACT_SAMPLE_CLOCK "sample clock" /* what time is counted */

/* A text is its index in the catalog plus 1, or 0 for none. */
struct sample_frame {
	uint32_t module; /* a text: its path */
	uint32_t symbol; /* a text, as in the file */
	uint64_t address; /* the symbol's, in the file's terms */
};

struct sample {
	uint64_t address; /* of the user-mode instruction; in its file, if it has one */
	bool in_kernel; /* on behalf of that instruction */
	bool is_cut; /* the outermost frames are missing */
	uint64_t period; /* the time that it stands for; 0 for the recording's sample period */
	uint64_t wait_start; /* of a wait's stack: the time of the switch out */
	/*
	 * So many outermost frames may be the same calls as in the task's stack before. The others
	 * are not: their callers' registers differ. UINT32_MAX if it is unknown.
	 */
	uint32_t kept;
	VEC(struct sample_frame) frames; /* innermost first */
};

const uint8_t *sample_put(struct value_builder *builder, const struct sample *sample);

/* Reuses the sample's memory. A text that is not among the first `texts` becomes none. */
void sample_get(const uint8_t *values, size_t texts, struct sample *sample);

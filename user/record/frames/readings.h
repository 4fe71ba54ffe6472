/* Keeps the values that an engine has read until their call or return is reported. */
#pragma once

#include "user/plan/values/fields.h"
#include "user/record/frames/address_space.h"

struct pending_readings {
	uint64_t slot; /* where the frame's return address is */
	uint16_t results; /* the enum result_kind that were read; 0 for arguments */
	byte_vec bytes; /* of struct reading */
};

struct readings {
	VEC(struct pending_readings) pending;
	struct value_builder builder;
};

/* Appends to the readings for a frame. */
void readings_add(struct readings *readings, uint64_t slot, uint16_t results, const void *data,
		  size_t size);

/* Forgets the first `count` readings of arguments for a frame, which a tail call then reuses. */
void readings_skip(struct readings *readings, uint64_t slot, uint32_t count);

/* Lets the results that were read for one frame serve for another too. */
void readings_share_results(struct readings *readings, uint64_t from, uint64_t to);

/* Drops those for `slot` and below; any above belong to code that a signal has interrupted. */
void readings_drop(struct readings *readings, uint64_t slot);

/* These give a list that is valid until the next call, or NULL if nothing was read. */
const uint8_t *readings_arguments(struct readings *readings, struct address_space *space,
				  const struct layout *layout, uint64_t slot);
const uint8_t *readings_result(struct readings *readings, struct address_space *space,
			       const struct layout *layout, uint64_t slot);

/* Lists the counters at a frame's entry, or all that was read at its exit. Returns the kinds. */
uint16_t readings_list(struct readings *readings, uint64_t slot, bool at_entry,
		       const struct reading **list);

void readings_free(struct readings *readings);

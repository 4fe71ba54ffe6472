/* Turns the times in the runtime's records into nanoseconds of the recording's clock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct cycles {
	bool counted; /* otherwise the records hold nanoseconds */
	bool is_strict; /* it must agree with the kernel to some tens of nanoseconds */
	uint64_t count, time; /* at one moment */
	uint64_t scale_count, scale_time; /* when the scale was last worked out */
	uint64_t first_time;
	int64_t scale; /* nanoseconds a count, times 2^32 */
};

/* Returns 0 if the cycle counter is usable, or else clock_gettime's offset in the vDSO. */
uint64_t cycles_start(struct cycles *cycles);

/* Keeps in step with the clock, whose speed the kernel adjusts. Call it often. */
void cycles_update(struct cycles *cycles);

/* The count is the low 48 bits of one within some hours of now. */
static inline uint64_t cycles_to_time(const struct cycles *cycles, uint64_t count)
{
	int64_t passed = (int64_t)((count - cycles->count) << 16) >> 16;

	return cycles->time + (int64_t)((__int128)passed * cycles->scale >> 32);
}

#define CYCLE_MASK ((1ULL << 48) - 1)

/* A stretch so short that a count within it can be scaled in 64 bits. */
struct cycle_span {
	uint64_t count, time; /* at its start */
	uint64_t length, scale;
};

/* From a count up to a time, or less. */
struct cycle_span cycles_span(const struct cycles *cycles, uint64_t count, uint64_t until);

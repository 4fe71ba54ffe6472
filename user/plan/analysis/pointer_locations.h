/* Which registers and stack slots hold the tracked address, at one point on a path. */
#pragma once

#include "arch/accesses.h"

#define MOST_LOCATIONS 16

/* A register, or the stack slot at `position` from what that register holds. */
struct location {
	uint8_t reg;
	bool in_memory;
	bool varies; /* more may have been added than `offset` */
	bool is_indirect; /* it points to a stack structure with the address at `field` */
	int32_t position, offset, field;
};

struct path {
	uint64_t at;
	struct location locations[MOST_LOCATIONS];
	uint8_t count, calls, branches;
};

const struct location *path_location(const struct path *path, uint8_t reg, bool in_memory,
				     int64_t position);

const struct location *path_register(const struct path *path, uint8_t reg);

void path_forget(struct path *path, const struct location *location);

uint32_t path_registers(const struct path *path);

/* Slots that count from the stack pointer move with it; others go with their register. */
void path_overwrite(struct path *path, uint32_t registers, int32_t stack_growth);

bool path_is_on_stack(const struct path *path, const struct access *access);

/* The sum of an access's registers and its displacement, if the address is part of that. */
bool path_add_up(const struct path *path, const struct access *access, struct location *sum);

/* Whether a sum is the address of a structure on the stack that holds the address. */
bool path_points_at_slot(const struct path *path, const struct access *access,
			 struct location *sum);

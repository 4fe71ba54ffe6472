/*
 * Finds the trampolines their place in a process. An area is never changed, since a thread may be
 * in it at any time. It stays when its patches go, and is used again by an attach with the same
 * plan.
 */
#pragma once

#include "user/record/injection/live_patches.h"

/*
 * These four place an area, in this order. The first looks for one that is there already. Only
 * those with a loan need the process stopped.
 */
void areas_find(int memory, struct image *image, struct placed_area *area);
int areas_reserve(struct loan *loan, struct image *image, struct placed_area *area);
int areas_write(int memory, const struct image *image, struct placed_area *area);
int areas_describe(struct loan *loan, struct image *image, const struct placed_area *area);

/* Whether those of earlier attaches take so much room that they should go. */
bool areas_are_many(const struct image *image);

/* Unmaps those of earlier attaches that no thread's registers or stack point to. */
void areas_release_old(struct loan *loan, struct image *image, const struct stopped_stacks *stacks);

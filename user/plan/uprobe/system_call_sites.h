/* Finds the instructions that come just before chosen system calls. */
#pragma once

#include "user/plan/plan.h"

/* In place of a number, for the call in syscall(). */
#define ANY_SYSTEM_CALL 0xffff

typedef bool call_choice(const void *context, uint32_t number);

/*
 * A site's `depth` is the number of its call. Only code that control flow reaches is listed, and
 * none of a function that `plan`, which may be NULL, has given up on.
 */
void system_call_sites_find(struct module *module, const struct plan *plan, call_choice *is_wanted,
			    const void *context, site_vec *sites);

/* The instruction that such a site's call returns to; false if that cannot be probed. */
bool system_call_site_behind(const struct module *module, const struct site *site,
			     struct site *behind);

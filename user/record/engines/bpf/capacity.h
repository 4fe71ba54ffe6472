/* Limits the number of probes on a kernel without uprobe_multi links; see links.h. */
#pragma once

#include "user/record/frames/address_space.h"

/* Fails, with the ways to narrow it, if a binary's plan is too large for this kernel. */
int capacity_check(const struct binary *binary);

/* Whether its probes would be slow to remove, so that another engine is the better choice. */
bool capacity_is_slow(const struct binary *binary);

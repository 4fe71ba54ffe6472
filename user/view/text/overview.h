/*
 * What `explain` says if stacks show no stall: where the busiest task ran, and where tasks
 * idled.
 */
#pragma once

#include "user/model/waits/wait_sites.h"
#include "user/view/output/screen_lines.h"

/* At most `room` lines. None if the trace's tasks have no stack in its time range. */
text_list overview_lines(const struct wait_sites *sites, struct stack_at_time *stack_at_time,
			 size_t room);

/* Only where the busiest task ran, in at most `room` lines; none if hardly any task ran. */
text_list overview_busiest(const struct wait_sites *sites, struct stack_at_time *stack_at_time,
			   size_t room);

/* What functions inherit along tail calls. */
#pragma once

#include "user/plan/planner.h"

/* Merge the bits of a member of struct planned_function along all chains of tail calls. */
#define spread_to_callees(plan, member) SPREAD(plan, member, from, to)
#define spread_to_callers(plan, member) SPREAD(plan, member, to, from)

#define SPREAD(plan, member, source, target)                                                \
	for (bool changed_ = true; changed_;) {                                             \
		changed_ = false;                                                           \
		vec_each(jump_, &(plan)->jumps) {                                           \
			struct planned_function *heir_ = &(plan)->functions[jump_->target]; \
			unsigned merged_ =                                                  \
				heir_->member | (plan)->functions[jump_->source].member;    \
			changed_ |= merged_ != heir_->member;                               \
			heir_->member = merged_;                                            \
		}                                                                           \
	}

/* Call once entry methods are chosen: works out what a call to each function may lead to. */
void tail_calls_describe(struct planner *planner);

/*
 * A plan whose probes can be taken out while the program runs, with no new plan and no task held.
 * No probe stands for another function's, and a function that may return to a place without one has
 * probes on its own returns. Those of the other functions are planned too, and kept in reserve.
 */
#pragma once

#include "user/plan/planner.h"

/* While planning. Call the first after tail_calls_describe(), the second after exits_mark(). */
void separable_describe(struct planner *planner);
void separable_mark_reserves(struct planner *planner);

/* Says that a call has ended without a return. The function then depends on the landing sites. */
void separable_note_unwound(struct plan *plan, uint32_t function);

/* Whether a site needs a probe, given the functions that have been dropped. */
bool separable_wants(const struct plan *plan, const struct site *site);

/* Appends the functions whose entries or ends a site reports at present. */
void separable_list_served(const struct plan *plan, const struct site *site, index_vec *functions);

/*
 * Removes a site, and appends the functions that can no longer be traced without it. Other
 * functions may need their reserve probes from then on.
 */
void separable_remove(struct plan *plan, struct site *site, index_vec *dropped);

/* Covers again the returns whose probes went while a function was paused; or undoes that. */
bool separable_resume_returns(struct plan *plan, uint32_t function, bool resumes);

/* Call after building the plan or removing sites: spreads `exposed` along tail calls. */
void separable_settle(struct plan *plan);

/* Clears a remaining site's flags that concern dropped functions. */
void separable_trim(const struct plan *plan, struct site *site);

static inline bool site_begins_call(const struct site *site)
{
	return site->flags & (SITE_ENTRY | SITE_CALL | SITE_TAIL);
}

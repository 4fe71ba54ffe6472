/* Exit probes that are planned while the program runs, for returns that no plan foresaw. */
#pragma once

#include "user/plan/plan.h"

/* Chooses a probe shortly after a return address. False if the code there allows none. */
bool late_exit_after(const struct module *module, uint64_t return_address, uint16_t results,
		     struct site *site);

/* Appends the addresses of the code that signal handlers return to. */
void late_signal_returns(const struct module *module, address_vec *addresses);

/* Appends the return instructions of the function at an address, and of those it jumps to. */
void late_exits_of(struct module *module, uint64_t address, uint16_t results, site_vec *sites);

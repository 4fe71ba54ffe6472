/* A module's USDT probes: no-ops in its code, which notes of the `stapsdt` kind describe. */
#pragma once

#include "user/symbols/module.h"

/* Its strings last as long as the module. */
struct usdt_site {
	uint64_t address;
	uint64_t semaphore; /* a count of tracers, which the code tests; or 0 */
	const char *provider, *name;
	const char *arguments; /* as in "-4@%edi 8@16(%rbp)" */
};

/* Fills the module's `usdt_sites`, in address order. Sites outside its code are left out. */
void usdt_read_sites(struct module *module);

/* Whether any site lies in `size` bytes. */
static inline bool usdt_has_site(const struct module *module, uint64_t address, uint64_t size)
{
	const struct usdt_site *site = vec_floor(&module->usdt_sites, address + size - 1);

	return site && site->address >= address;
}

/* PROVIDER:NAME, to be freed. */
char *usdt_event_name(const struct usdt_site *site);

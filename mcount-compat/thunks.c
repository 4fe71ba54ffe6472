/*
 * A function that ends by jumping into a library returns straight to its caller. Where that is
 * code without patches, the only way to see the return is to lead it through a thunk.
 */
#include "mcount-compat/patches.h"
#include "mcount-compat/records.h"

hook_handler thunks_depart;

#define MOST_PROBES 16

/* hooks.S and the unwinder read this. An entry, once set, never changes. */
__attribute__((visibility("hidden"))) uint64_t thunk_targets[THUNK_COUNT];

/* A pointer may lead to a function that heeds its return address, so such a jump is only noted. */
void thunks_depart(struct saved_registers *registers, uint64_t *sp, int32_t word)
{
	uint64_t address = *sp;

	/* An unwinder knows thunks only from the loader's list of libraries. */
	if (INJECTED || !session || !machine_has_thunks() || !patches_is_foreign(address))
		return;
	if (word == HOOK_VANISHED) {
		records_put_hook(registers, sp, word);
		return;
	}
	for (uint64_t i = 0, home = address * 0x9e3779b97f4a7c15ULL >> 32; i < MOST_PROBES; i++) {
		uint64_t index = machine_choose_thunk(address, home + i);

		if (!load(&thunk_targets[index]))
			replace(&thunk_targets[index], 0, address);
		if (load(&thunk_targets[index]) == address) {
			*sp = (uintptr_t)thunks + index * THUNK_BYTES;
			records_put_hook(registers, sp, HOOK_DIVERTED);
			return;
		}
	}
}

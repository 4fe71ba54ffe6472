/*
 * A function that ends by jumping into a library returns straight to its caller. Where that is
 * code without patches, the only way to see the return is to lead it through a thunk.
 */
#include "mcount-compat/runtime.h"

#define MOST_PROBES 16

/* hooks.S and the unwinder read this. An entry, once set, never changes. */
__attribute__((visibility("hidden"))) uint64_t thunk_targets[THUNK_COUNT];

static struct code_range foreign[MAX_FOREIGN_RANGES];
static size_t foreign_count;
static uint64_t version; /* odd while they change */

void thunks_set_foreign(const struct code_range *ranges, size_t count)
{
	store(&version, version + 1);
	foreign_count = count < MAX_FOREIGN_RANGES ? count : MAX_FOREIGN_RANGES;
	machine_copy(foreign, ranges, foreign_count * sizeof(*ranges));
	store(&version, version + 1);
}

static bool is_foreign(uint64_t address)
{
	uint64_t before = load(&version);
	size_t low = 0, high = foreign_count;
	bool found;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (foreign[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	found = low && address - foreign[low - 1].start < foreign[low - 1].size;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return found && !(before & 1) && load(&version) == before;
}

/* A pointer may lead to a function that heeds its return address, so such a jump is only noted. */
void thunks_depart(struct saved_registers *registers, uint64_t *sp, int32_t word)
{
	uint64_t address = *sp;

	if (!session || !machine_has_thunks() || !is_foreign(address))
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

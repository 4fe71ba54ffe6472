#include "user/record/host/modified_code.h"

#include <sys/param.h>
#include <unistd.h>

#include "arch/instruction.h"
#include "user/record/host/proc.h"
#include "user/symbols/relocations.h"

#define LONGEST_BREAKPOINT 4
/* Recent kernels turn a probed nop into a call to a page of their own. */
#define PROBE_TRAMPOLINE "[uprobes-trampoline]"

struct comparison {
	pid_t task;
	const struct module *module;
	uint64_t bias;
	uint64_t next; /* all before this address has been judged */
	bool has_trampoline;
};

/* Returns the end of the probe that has changed the byte at an address, or 0 if none has. */
static uint64_t pass_probe(const struct comparison *comparison, uint64_t address,
			   const uint8_t *bytes, size_t size)
{
	struct scanner original = module_code(comparison->module, address);
	size_t within = address % LONGEST_BREAKPOINT;
	struct instruction insn;

	arch_decode(bytes, size, address, &insn);
	if (insn.length == 1 && insn.flags & INSN_PADDING && insn.kind != INSN_PLAIN)
		return address + 1;
	arch_decode(bytes - within, size + within, address - within, &insn);
	if (insn.kind == INSN_TRAP && insn.length == LONGEST_BREAKPOINT)
		return insn.address + insn.length;
	arch_decode(original.at, scan_left(&original), address, &insn);
	if (insn.flags & INSN_PADDING && insn.length > LONGEST_BREAKPOINT &&
	    comparison->has_trampoline)
		return address + insn.length;
	return 0;
}

static uint64_t compare_page(struct comparison *comparison, uint64_t page, uint8_t *copy)
{
	uint64_t end = page + getpagesize();

	if (!memory_map_peek(comparison->task, page + comparison->bias, copy, end - page))
		return 0;
	for (uint64_t at = MAX(page, comparison->next); at < end; at = comparison->next) {
		struct scanner original = module_code(comparison->module, at);

		comparison->next = at + 1;
		if (!scan_left(&original) || *original.at == copy[at - page] ||
		    module_segment(comparison->module, at)->writable ||
		    relocations_change_code(comparison->module, at + 1 - sizeof(at), sizeof(at)))
			continue;
		comparison->next = pass_probe(comparison, at, copy + (at - page), end - at);
		if (!comparison->next)
			return at;
	}
	return 0;
}

/* Only pages that have been written to are read, so none is brought into memory for this. */
uint64_t modified_code_find(pid_t task, const struct region *region, const struct module *module,
			    uint64_t bias)
{
	struct comparison comparison = { task, module, bias,
					 .has_trampoline =
						 proc_maps_mention(task, PROBE_TRAMPOLINE) };
	size_t page = getpagesize(), count = (region->end - region->start) / page;
	address_vec pages =
		memory_map_pages(task, region->start, MIN(count, module->size / page + 1));
	byte_vec copy = { 0 };
	uint64_t found = 0;

	vec_reserve(&copy, page);
	for (size_t i = 0; i < pages.count && !found; i++)
		if (pages.items[i] & (PAGE_PRESENT | PAGE_SWAPPED) &&
		    !(pages.items[i] & PAGE_OF_FILE))
			found = compare_page(&comparison, region->start + i * page - bias,
					     copy.items);
	vec_free(&pages);
	vec_free(&copy);
	return found;
}

address_vec modified_code_list_probed(pid_t task, const struct module *module, uint64_t address,
				      const uint8_t *copy, size_t size)
{
	struct comparison comparison = { task, module,
					 .has_trampoline =
						 proc_maps_mention(task, PROBE_TRAMPOLINE) };
	const uint8_t *original = module_code(module, address).at;
	address_vec changed = { 0 };

	for (size_t at = 0; at < size; at++) {
		if (copy[at] == original[at])
			continue;
		if (address + at >= comparison.next && at >= (address + at) % LONGEST_BREAKPOINT)
			comparison.next =
				pass_probe(&comparison, address + at, copy + at, size - at);
		if (address + at < comparison.next)
			vec_push(&changed, address + at);
	}
	return changed;
}

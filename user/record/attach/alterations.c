#include "user/record/attach/alterations.h"

#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "arch/instruction.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/symbols/relocations.h"

/* In /proc/PID/pagemap. */
#define PAGE_PRESENT (1ULL << 63)
#define PAGE_SWAPPED (1ULL << 62)
#define PAGE_OF_FILE (1ULL << 61)

#define LONGEST_BREAKPOINT 4

struct comparison {
	pid_t task;
	const struct module *module;
	uint64_t bias;
	uint64_t next; /* all before this address has been judged */
};

/* Recent kernels turn a probed nop into a call to a page of their own. */
static bool has_probe_trampoline(pid_t task)
{
	char *maps = file_text("/proc/%d/maps", task);
	bool found = maps && strstr(maps, "[uprobes-trampoline]");

	free(maps);
	return found;
}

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
	    has_probe_trampoline(comparison->task))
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
uint64_t alterations_find(pid_t task, const struct region *region, const struct module *module,
			  uint64_t bias)
{
	struct comparison comparison = { task, module, bias };
	size_t page = getpagesize(), count = (region->end - region->start) / page;
	char *path = text_format("/proc/%d/pagemap", task);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	address_vec pages = { 0 };
	byte_vec copy = { 0 };
	uint64_t found = 0;

	count = MIN(count, module->size / page + 1);
	vec_reserve(&pages, count);
	vec_reserve(&copy, page);
	if (fd >= 0 && !file_read_at(fd, pages.items, count * sizeof(uint64_t),
				     (off_t)(region->start / page * sizeof(uint64_t))))
		pages.count = count;
	for (size_t i = 0; i < pages.count && !found; i++)
		if (pages.items[i] & (PAGE_PRESENT | PAGE_SWAPPED) &&
		    !(pages.items[i] & PAGE_OF_FILE))
			found = compare_page(&comparison, region->start + i * page - bias,
					     copy.items);
	if (fd >= 0)
		close(fd);
	vec_free(&pages);
	vec_free(&copy);
	free(path);
	return found;
}

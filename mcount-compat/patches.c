#include "mcount-compat/patches.h"

#include "mcount-compat/mappings.h"

#define MOST_MODULES 1024

#define each_patch(item, list)                                       \
	for (const struct patch_header *item = (list); item->length; \
	     item = (const void *)((const char *)(item + 1) + item->length))

/* They change only in the loader, and never while their code is on a stack. */
static struct patched_module modules[MOST_MODULES];
static size_t module_count, visitors;

static struct code_range range_of_notes(struct code_range code, const struct page_note *notes)
{
	return (struct code_range){ (uintptr_t)notes,
				    whole_pages(code.size / page_size * sizeof(*notes)) };
}

void patches_add_area(struct code_range range, const struct area_description *description)
{
	size_t index = 0;

	while (index < module_count && modules[index].area.description)
		index++;
	if (index == MOST_MODULES)
		return;
	modules[index].area.range = range;
	modules[index].area.code = description->code;
	store(&modules[index].area.description, description);
	if (index == module_count)
		store(&module_count, index + 1);
}

void patches_retire_areas(struct code_range code)
{
	for (size_t i = 0; i < module_count; i++)
		if (range_holds(code, modules[i].area.code.start))
			modules[i].area.code.size = 0;
}

const struct area *patches_area(size_t index)
{
	return index < load(&module_count) ? &modules[index].area : NULL;
}

const struct area *patches_area_at(uint64_t address)
{
	const struct area *area;

	for (size_t i = 0; (area = patches_area(i)); i++)
		if (load(&area->description) &&
		    (range_holds(area->range, address) || range_holds(area->code, address)))
			break;
	return area;
}

/* NULL if no area holds the address. */
static struct patched_module *module_of(uint64_t address)
{
	for (size_t i = 0; i < module_count; i++)
		if (range_holds(modules[i].area.range, address))
			return &modules[i];
	return NULL;
}

void patches_remove_area(uint64_t start)
{
	struct patched_module *module = module_of(start);
	struct code_range notes;

	if (!module)
		return;
	notes = range_of_notes(module->code, module->notes);
	store(&module->area.description, NULL);
	module->area.range.size = module->code.size = 0;
	module->is_blank = false;
	__atomic_store_n(&module->notes, NULL, __ATOMIC_SEQ_CST);
	if (notes.start && !__atomic_load_n(&visitors, __ATOMIC_SEQ_CST))
		SYSTEM(munmap, notes.start, notes.size);
}

struct patched_module *patches_begin_visit(struct patched_module **first)
{
	__atomic_fetch_add(&visitors, 1, __ATOMIC_SEQ_CST);
	*first = modules;
	return modules + load(&module_count);
}

void patches_end_visit(void)
{
	__atomic_fetch_sub(&visitors, 1, __ATOMIC_RELEASE);
}

void patches_find_memory(struct code_range *first, uint64_t address)
{
	for (size_t i = 0; i < load(&module_count); i++) {
		range_keep_first(first, modules[i].area.range, address);
		range_keep_first(first, range_of_notes(modules[i].code, modules[i].notes), address);
	}
}

/* Fletcher's checksum, over words. */
uint64_t patches_sum(uint64_t page)
{
	uint64_t sum = 0, weighted = 0;

	for (const uint64_t *word = (const void *)page; (uintptr_t)word < page + page_size; word++)
		weighted += sum += *word;
	return sum + weighted * 0x9e3779b97f4a7c16;
}

bool patches_are_in(const struct page_note *note, uint64_t page)
{
	return note->changed_at &&
	       !mappings_compare(page + note->changed_at - 1, note->patched_word);
}

/* Call this before the byte is changed. */
static void note_change(struct page_note *notes, uint64_t code, uint64_t offset)
{
	struct page_note *note = &notes[offset >> __builtin_ctzll(page_size)];
	volatile char *byte = (char *)code + offset;

	if (note->changed_at)
		return;
	note->changed_at = (offset & (page_size - sizeof(uint32_t))) + 1;
	note->original_sum = patches_sum((uintptr_t)byte & -page_size);
}

void patches_apply(struct code_range code, const struct patch_header *list)
{
	struct patched_module *module = module_of((uintptr_t)list);
	long room = module ? map_anonymous(range_of_notes(code, NULL).size) : -1;
	struct page_note *notes = room < 0 ? NULL : (struct page_note *)room;

	each_patch(item, list) {
		volatile char *to = (char *)code.start + item->offset;
		const char *from = (const char *)(item + 1);

		for (unsigned i = 0; i < item->length; i++) {
			if (notes && to[i] != from[i])
				note_change(notes, code.start, item->offset + i);
			to[i] = from[i];
		}
		machine_publish_code((uintptr_t)to, item->length);
	}
	if (!notes)
		return;
	for (uint64_t i = 0; i < code.size / page_size; i++)
		if (notes[i].changed_at)
			notes[i].patched_word =
				*(uint32_t *)(code.start + i * page_size + notes[i].changed_at - 1);
	module->code = code;
	module->list = list;
	store(&module->notes, notes);
}

void patches_write(const struct patched_module *module, struct code_range range, uint64_t copy)
{
	each_patch(item, module->list) {
		uint64_t offset = module->code.start + item->offset - range.start;

		for (unsigned i = 0; i < item->length; i++) {
			if (offset + i >= range.size)
				continue;
			((volatile char *)copy)[offset + i] = ((const char *)(item + 1))[i];
			machine_publish_code(copy + offset + i, 1);
		}
	}
}

static struct code_range foreign[MAX_FOREIGN_RANGES];
static size_t foreign_count;
static uint64_t version; /* odd while they change */

void patches_set_foreign(const struct code_range *ranges, size_t count)
{
	store(&version, version + 1);
	foreign_count = count < MAX_FOREIGN_RANGES ? count : MAX_FOREIGN_RANGES;
	machine_copy(foreign, ranges, foreign_count * sizeof(*ranges));
	store(&version, version + 1);
}

bool patches_is_foreign(uint64_t address)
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

/* Writes patches, and keeps what is needed to recognise them and to write them again. */
#include <linux/mman.h>

#include "mcount-compat/memory.h"

#define MOST_MODULES 1024

#define each_patch(item, list)                                       \
	for (const struct patch_header *item = (list); item->length; \
	     item = (const void *)((const char *)(item + 1) + item->length))

uint64_t page_size;

/* They change only in the loader. An entry without an area is free. */
static struct patched_module modules[MOST_MODULES];
static size_t module_count, visitors;

static struct code_range range_of_notes(struct code_range code, const struct page_note *notes)
{
	return (struct code_range){ (uintptr_t)notes,
				    whole_pages(code.size / page_size * sizeof(*notes)) };
}

void patches_add_area(struct code_range area)
{
	size_t index = 0;

	while (index < module_count && modules[index].area.size)
		index++;
	if (index == MOST_MODULES)
		return;
	modules[index].area = area;
	if (index == module_count)
		store(&module_count, index + 1);
}

/* NULL if no area holds the address. */
static struct patched_module *module_of(uint64_t address)
{
	for (size_t i = 0; i < module_count; i++)
		if (address - modules[i].area.start < modules[i].area.size)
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
	module->area.size = module->code.size = 0;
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
		range_keep_first(first, modules[i].area, address);
		range_keep_first(first, range_of_notes(modules[i].code, modules[i].notes), address);
	}
}

/* Fletcher's checksum, over words. It is 0 for an empty page. */
uint64_t patches_sum(uint64_t page)
{
	uint64_t sum = 0, weighted = 0;

	for (const uint64_t *word = (const void *)page; (uintptr_t)word < page + page_size; word++)
		weighted += sum += *word;
	return sum + weighted * 0x9e3779b97f4a7c16;
}

bool patches_are_in(const struct page_note *note, uint64_t page)
{
	return note->witness && !mappings_compare(page + note->witness - 1, note->patched_word);
}

/* Call this before the byte is changed. */
static void note_change(struct page_note *notes, uint64_t code, uint64_t offset)
{
	struct page_note *note = &notes[offset >> __builtin_ctzll(page_size)];
	volatile char *byte = (char *)code + offset;

	if (note->witness)
		return;
	note->witness = (offset & (page_size - sizeof(uint32_t))) + 1;
	note->original_sum = patches_sum((uintptr_t)byte & -page_size);
}

void patches_apply(struct code_range code, const struct patch_header *list)
{
	struct patched_module *module = module_of((uintptr_t)list);
	long room = module ? SYSTEM(mmap, 0, range_of_notes(code, NULL).size,
				    PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1) :
			     -1;
	struct page_note *notes = room < 0 ? NULL : (struct page_note *)room;

	each_patch(item, list)
	{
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
		if (notes[i].witness)
			notes[i].patched_word =
				*(uint32_t *)(code.start + i * page_size + notes[i].witness - 1);
	module->code = code;
	module->list = list;
	store(&module->notes, notes);
}

void patches_write(const struct patched_module *module, struct code_range range, uint64_t copy)
{
	each_patch(item, module->list)
	{
		uint64_t offset = module->code.start + item->offset - range.start;

		for (unsigned i = 0; i < item->length; i++) {
			if (offset + i >= range.size)
				continue;
			((volatile char *)copy)[offset + i] = ((const char *)(item + 1))[i];
			machine_publish_code(copy + offset + i, 1);
		}
	}
}

#include "user/record/injection/live_patches.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/file.h"

/* No module's list comes near this; a ledger that the program has forged might. */
#define LONGEST_LIST (256 << 20)

#define PAGES_AT_ONCE 64
#define MOST_SPARE_BYTES (64 << 20)

/* The pages of a module's code that patches lie in, each read when it is first needed. */
struct code_copy {
	int memory;
	struct spare_pages *spare;
	struct code_range code;
	struct table stretches; /* of PAGES_AT_ONCE pages, by number */
};

struct stretch {
	size_t size; /* that could be read */
	uint64_t changed; /* a bit for each page */
	uint8_t bytes[PAGES_AT_ONCE * PATCH_PAGE];
};

/* One item of a patch list, and of the list of original bytes. */
struct change {
	uint32_t offset;
	uint8_t length;
	const uint8_t *patched, *original;
};

static bool next_change(const uint8_t *list, size_t size, size_t *at, struct change *change)
{
	struct patch_header header = { 0 };

	if (size - *at >= sizeof(header))
		memcpy(&header, list + *at, sizeof(header));
	if (!header.length || size - *at - sizeof(header) < header.length)
		return false;
	*at += sizeof(header);
	*change = (struct change){ header.offset, header.length, list + *at, list + size + *at };
	*at += header.length;
	return true;
}

#define each_change(change, list, size)                   \
	for (size_t at_ = 0, once_ = 1; once_; once_ = 0) \
		for (struct change change; next_change(list, size, &at_, &change);)

/* NULL if the change's place is not mapped. */
static struct stretch *stretch_of(struct code_copy *copy, const struct change *change,
				  uint8_t **place)
{
	struct stretch *stretch =
		table_get(&copy->stretches, change->offset / sizeof(stretch->bytes));
	size_t within = change->offset % sizeof(stretch->bytes), start = change->offset - within;

	if (change->offset >= copy->code.size || within % PATCH_PAGE + change->length > PATCH_PAGE)
		return NULL;
	if (!stretch) {
		ssize_t size;

		stretch = copy->spare->stretches.count ?
				  copy->spare->stretches.items[--copy->spare->stretches.count] :
				  reallocate(NULL, 1, sizeof(*stretch));
		size = pread(copy->memory, stretch->bytes,
			     MIN(sizeof(stretch->bytes), copy->code.size - start),
			     (off_t)(copy->code.start + start));
		stretch->size = MAX(size, 0);
		stretch->changed = 0;
		table_put(&copy->stretches, start / sizeof(stretch->bytes), stretch);
	}
	*place = stretch->bytes + within;
	return within + change->length <= stretch->size ? stretch : NULL;
}

/* Returns false if the place does not hold what was expected. */
static bool replace(struct code_copy *copy, const struct change *change, const uint8_t *expected,
		    const uint8_t *wanted)
{
	uint8_t *place;
	struct stretch *stretch = stretch_of(copy, change, &place);

	if (!stretch || memcmp(place, expected, change->length) != 0)
		return false;
	memcpy(place, wanted, change->length);
	stretch->changed |= 1ULL << (place - stretch->bytes) / PATCH_PAGE;
	return true;
}

static bool write_changes(const struct code_copy *copy)
{
	bool is_written = true;

	table_each(slot, &copy->stretches) {
		const struct stretch *stretch = slot->value;
		uint64_t address = copy->code.start + slot->key * sizeof(stretch->bytes);

		for (size_t first = 0, end = 0; first < PAGES_AT_ONCE; first = ++end) {
			size_t size;

			while (end < PAGES_AT_ONCE && stretch->changed >> end & 1)
				end++;
			size = (end - first) * PATCH_PAGE;
			is_written &=
				!size ||
				pwrite(copy->memory, stretch->bytes + first * PATCH_PAGE, size,
				       (off_t)(address + first * PATCH_PAGE)) == (ssize_t)size;
		}
	}
	return is_written;
}

static void end_copy(struct code_copy *copy)
{
	table_each(slot, &copy->stretches)
		vec_push(&copy->spare->stretches, slot->value);
	table_clear(&copy->stretches, NULL);
}

void spare_pages_stock(struct spare_pages *spare, uint64_t code_size)
{
	while (spare->stretches.count * PAGES_AT_ONCE * PATCH_PAGE <
	       MIN(code_size, MOST_SPARE_BYTES)) {
		struct stretch *stretch = reallocate(NULL, 1, sizeof(*stretch));

		explicit_bzero(stretch, sizeof(*stretch));
		vec_push(&spare->stretches, stretch);
	}
}

void spare_pages_free(struct spare_pages *spare)
{
	vec_each(stretch, &spare->stretches)
		free(*stretch);
	vec_free(&spare->stretches);
}

static size_t list_size(const struct patches *patches)
{
	return patches->list.count + sizeof(struct patch_header);
}

uint64_t placed_area_size(const struct patches *patches)
{
	return roundup(patches->area.count + 2 * list_size(patches), getpagesize());
}

static const uint8_t *list_of(const struct placed_area *area)
{
	return area->bytes.items + area->patches->area.count;
}

static void copy_original(const struct module *module, uint64_t address, uint8_t *to, size_t length)
{
	struct scanner code = module_code(module, address);

	if (scan_left(&code) >= length)
		memcpy(to, code.at, length);
}

void placed_area_fill(struct placed_area *area, const __u64 entries[RUNTIME_ENTRIES],
		      uint64_t address)
{
	const struct patches *patches = area->patches;

	vec_free(&area->bytes);
	area->bytes = patches_place(patches, entries, address, area->bias);
	vec_append(&area->bytes, patches->list.items, patches->list.count);
	bytes_put_fixed(&area->bytes, 0, sizeof(struct patch_header));
	each_change(change, list_of(area), list_size(patches))
		copy_original(area->module, patches->code.items[0].start + change.offset,
			      (uint8_t *)change.original, change.length);
}

void live_patches_prepare(int memory, struct spare_pages *spare, const struct placed_area *area)
{
	struct code_copy copy = { memory, spare, area->entry->code };

	each_change(change, list_of(area), list_size(area->patches))
		replace(&copy, &change, change.original, change.original);
	write_changes(&copy);
	end_copy(&copy);
}

/* Where a thread goes on whose next instruction is about to be overwritten; or 0. */
static uint64_t way_to(const struct placed_area *area, uint64_t ip)
{
	const struct area_description *description =
		(const void *)(area->bytes.items + area->patches->description);
	const struct moved_entry *entries =
		(const void *)(area->bytes.items + description->entries.offset);
	uint64_t instruction = ip - area->entry->code.start;
	uint32_t low = 0, high = description->entries.count;

	while (low < high) {
		uint32_t middle = (low + high) / 2;

		if (entries[middle].instruction == instruction)
			return area->entry->address + entries[middle].place;
		if (entries[middle].instruction < instruction)
			low = middle + 1;
		else
			high = middle;
	}
	return 0;
}

int live_patches_apply(int memory, struct spare_pages *spare, const struct placed_area *area,
		       struct stopped_stacks *stacks)
{
	struct code_copy copy = { memory, spare, area->entry->code };
	int status = 0;

	each_change(change, list_of(area), list_size(area->patches))
		if (!status && !replace(&copy, &change, change.original, change.patched))
			status = fail(EBUSY,
				      "the code of %s is not as in its file, first at 0x%" PRIx64
				      "; a probe, a debugger or a patch is there",
				      area->module->name,
				      (uint64_t)(copy.code.start + change.offset));
	vec_each(resumption, &stacks->resumptions)
		if (!status && way_to(area, resumption->ip))
			resumption_move(resumption, memory, way_to(area, resumption->ip));
	if (!status && !write_changes(&copy))
		status = fail_errno("cannot write to the code of %s", area->module->name);
	end_copy(&copy);
	return status;
}

/* A branch island is no instruction of the original code, so a thread there takes its jump now. */
static void leave_island(int memory, const struct change *change, uint64_t address,
			 struct resumption *resumption)
{
	uint64_t target = arch_jump_target(change->patched, change->length, address);

	if (target)
		resumption_move(resumption, memory, target);
}

void live_patches_remove(int memory, struct spare_pages *spare, const struct ledger_area *entry,
			 struct stopped_stacks *stacks)
{
	struct code_copy copy = { memory, spare, entry->code };
	size_t size = MIN(entry->list_size, LONGEST_LIST);
	uint8_t *list = reallocate(NULL, 2, size);
	struct table places = { 0 };

	vec_each(resumption, &stacks->resumptions)
		table_put(&places, resumption->ip, resumption);
	if (file_read_at(memory, list, 2 * size, (off_t)(entry->address + entry->list)))
		size = 0;
	each_change(change, list, size) {
		uint64_t address = copy.code.start + change.offset;

		if (!replace(&copy, &change, change.patched, change.original) ||
		    !table_get(&places, address))
			continue;
		vec_each(resumption, &stacks->resumptions)
			if (resumption->ip == address)
				leave_island(memory, &change, address, resumption);
	}
	write_changes(&copy);
	end_copy(&copy);
	table_clear(&places, NULL);
	free(list);
}

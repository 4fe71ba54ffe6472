#include "user/record/injection/areas.h"

#include <errno.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/file.h"

#define MOST_OLD_BYTES (32 << 20)
#define MOST_OLD_AREAS (MOST_AREAS / 4)

#define each_entry(entry, ledger)                               \
	for (typeof(*(ledger)->areas) *entry = (ledger)->areas; \
	     entry < (ledger)->areas + MOST_AREAS; entry++)

static struct ledger_area entry_for(const struct placed_area *area, uint64_t address)
{
	const struct patches *patches = area->patches;
	uint64_t start = patches->code.items[0].start;
	uint64_t end = vec_last(&patches->code)->start + vec_last(&patches->code)->size;

	return (struct ledger_area){ address,
				     placed_area_size(patches),
				     { area->bias + start, end - start },
				     patches->area.count,
				     patches->list.count + sizeof(struct patch_header) };
}

static bool holds_same(int memory, const struct ledger_area *entry, struct placed_area *area,
		       const __u64 entries[RUNTIME_ENTRIES])
{
	struct ledger_area wanted = entry_for(area, entry->address);
	uint8_t *bytes;
	bool is_same;

	if (!entry->address || memcmp(entry, &wanted, offsetof(struct ledger_area, session)) != 0)
		return false;
	placed_area_fill(area, entries, entry->address);
	bytes = reallocate(NULL, area->bytes.count, 1);
	is_same = !file_read_at(memory, bytes, area->bytes.count, (off_t)entry->address) &&
		  !memcmp(bytes, area->bytes.items, area->bytes.count);
	free(bytes);
	return is_same;
}

void areas_find(int memory, struct image *image, struct placed_area *area)
{
	__u64 entries[RUNTIME_ENTRIES];

	image_list_entries(image, entries);
	area->entry = NULL;
	each_entry(entry, &image->ledger)
		if (!area->entry && holds_same(memory, entry, area, entries))
			area->entry = entry;
	area->is_written = area->entry;
}

static int refuse(const struct placed_area *area, long status)
{
	return fail((int)-status, "%s could not be patched: %s", area->module->name,
		    strerror((int)-status));
}

int areas_reserve(struct loan *loan, struct image *image, struct placed_area *area)
{
	struct ledger_area *entry = image->ledger.areas;
	long address;

	if (area->entry)
		return 0;
	while (entry < image->ledger.areas + MOST_AREAS && entry->address)
		entry++;
	if (entry == image->ledger.areas + MOST_AREAS)
		return refuse(area, -EMFILE);
	address = image_call(loan, image, INJECTED_RESERVE,
			     area->bias + area->module->segments.items[0].address,
			     placed_area_size(area->patches),
			     area->bias + patches_reached_end(area->patches, area->module));
	if (address < 0)
		return refuse(area, address);
	*entry = entry_for(area, address);
	area->entry = entry;
	return image_save(loan->memory, image, *entry) ? refuse(area, -EIO) : 0;
}

int areas_write(int memory, const struct image *image, struct placed_area *area)
{
	__u64 entries[RUNTIME_ENTRIES];

	if (area->is_written)
		return 0;
	image_list_entries(image, entries);
	placed_area_fill(area, entries, area->entry->address);
	area->is_written = pwrite(memory, area->bytes.items, area->bytes.count,
				  (off_t)area->entry->address) == (ssize_t)area->bytes.count;
	return area->is_written ? 0 : refuse(area, -EIO);
}

int areas_describe(struct loan *loan, struct image *image, const struct placed_area *area)
{
	struct ledger_area *entry = area->entry;
	long status;

	if (entry->is_applied && entry->session == image->ledger.session)
		return 0;
	entry->session = image->ledger.session;
	status = image_save(loan->memory, image, *entry) ?:
			 image_call(loan, image, INJECTED_DESCRIBE, entry->address, entry->size,
				    entry->address + area->patches->description);
	return status ? refuse(area, status) : 0;
}

/* Those of the attach before are spared: a signal handler may have left a fiber in one. */
static bool is_old(const struct ledger *ledger, const struct ledger_area *entry)
{
	return entry->address && !entry->is_applied && entry->session + 1 < ledger->session;
}

bool areas_are_many(const struct image *image)
{
	uint64_t bytes = 0, count = 0;

	each_entry(entry, &image->ledger) {
		bytes += is_old(&image->ledger, entry) ? entry->size : 0;
		count += is_old(&image->ledger, entry);
	}
	return bytes > MOST_OLD_BYTES || count > MOST_OLD_AREAS;
}

static bool is_mentioned(const struct ledger_area *entry, const struct stopped_stacks *stacks)
{
	vec_each(resumption, &stacks->resumptions)
		if (resumption->ip - entry->address < entry->size)
			return true;
	vec_each(copy, &stacks->copies)
		vec_each(word, &copy->words)
			if (*word - entry->address < entry->size)
				return true;
	return false;
}

void areas_release_old(struct loan *loan, struct image *image, const struct stopped_stacks *stacks)
{
	each_entry(entry, &image->ledger) {
		struct ledger_area old = *entry;

		if (!is_old(&image->ledger, entry) || is_mentioned(entry, stacks))
			continue;
		*entry = (struct ledger_area){ 0 };
		if (!image_save(loan->memory, image, *entry))
			image_call(loan, image, INJECTED_RELEASE, old.address, old.size, 0);
	}
}

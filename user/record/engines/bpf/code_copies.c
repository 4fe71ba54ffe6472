#include "user/record/engines/bpf/code_copies.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/record/engines/bpf/prober.h"
#include "user/record/host/memory_map.h"
#include "user/record/host/modified_code.h"
#include "user/record/host/proc.h"

/* A copy is found by a few bytes that have no probe, taken from a window in the code's middle. */
#define NEEDLE_BYTES 12
#define NEEDLE_WINDOW 4096
#define LONGEST_PROBE 5

/* Compilers repeat themselves, so the bytes may be found anywhere. This many are compared first. */
#define SAMPLE_BYTES 256

#define PAGES_AT_ONCE 512

/* The search goes on for this long after it has found a copy, and in all. */
#define FURTHER_SEARCH (50 * MILLISECOND)
#define LONGEST_SEARCH (10 * SECOND)

/* The bytes that the file has for the code, and the address that it gives the first. */
struct original {
	const uint8_t *bytes;
	uint64_t address, size;
};

static struct original original_of(const struct copied_code *code)
{
	const struct module *module = code->mapping->binary->module;
	uint64_t start = code->start - code->mapping->bias, end = code->end - code->mapping->bias;

	vec_each(segment, &module->segments) {
		uint64_t from = MAX(start, segment->address);
		uint64_t to = MIN(end, segment->address + segment->size);

		if (segment->executable && from < to)
			return (struct original){ module_code(module, from).at, from, to - from };
	}
	return (struct original){ 0 };
}

static uint64_t place_of(const struct copied_code *code, uint64_t offset, uint64_t address)
{
	return offset + (address + code->mapping->bias - code->start);
}

static bool is_mostly_same(const uint8_t *copy, const uint8_t *original, size_t size)
{
	size_t same = 0;

	for (size_t i = 0; i < size; i++)
		same += copy[i] == original[i];
	return same > size / 2;
}

/* A program copies up to a symbol, and replaces whole pages. What lies beyond is not touched. */
static void trim(struct original *original, const uint8_t **copy)
{
	while (original->size > 2 * NEEDLE_BYTES &&
	       !is_mostly_same(*copy + original->size - NEEDLE_BYTES,
			       original->bytes + original->size - NEEDLE_BYTES, NEEDLE_BYTES))
		original->size--;
	for (; original->size > 2 * NEEDLE_BYTES &&
	       !is_mostly_same(*copy, original->bytes, NEEDLE_BYTES);
	     ++*copy)
		*original = (struct original){ original->bytes + 1, original->address + 1,
					       original->size - 1 };
}

/*
 * `offset` is where the code's first byte would be in the file. Returns whether that has a copy,
 * and lists the addresses of the bytes that probes have changed.
 */
static bool list_breakpoints(const struct copied_code *code, int fd, uint64_t offset,
			     address_vec *changed)
{
	struct original original = original_of(code);
	uint64_t first = place_of(code, offset, original.address);
	uint8_t *buffer = allocate_array(uint8_t, original.size + 1);
	const uint8_t *copy = buffer;
	size_t page = getpagesize();
	bool is_copy;

	for (uint64_t done = 0, size; done < original.size; done += size) {
		size = MIN(page - (first + done) % page, original.size - done);
		file_read_at(fd, buffer + done, size, (off_t)(first + done));
	}
	is_copy = is_mostly_same(copy, original.bytes, original.size);
	if (is_copy) {
		trim(&original, &copy);
		*changed = modified_code_list_probed(code->task, code->mapping->binary->module,
						     original.address, copy, original.size);
	}
	free(buffer);
	return is_copy;
}

static const uint8_t *original_byte(const struct copied_code *code, uint64_t address)
{
	return module_code(code->mapping->binary->module, address).at;
}

bool code_copy_clean_at(const struct copied_code *code, uint64_t address)
{
	int memory = proc_open(code->task, "mem", O_RDWR);
	address_vec changed = { 0 };
	bool is_copy;

	if (memory < 0)
		return false;
	is_copy = list_breakpoints(code, memory, address, &changed);
	vec_each(byte, &changed)
		if (pwrite(memory, original_byte(code, *byte), 1,
			   (off_t)place_of(code, address, *byte)) < 0)
			break;
	vec_free(&changed);
	close(memory);
	return is_copy;
}

/* A file of huge pages can be written only through a mapping. */
static void write_to_file(const struct copied_code *code, int fd, uint64_t offset,
			  const address_vec *changed)
{
	struct stat file;
	uint8_t *image = fstat(fd, &file) ? MAP_FAILED :
					    mmap(NULL, file.st_size, PROT_WRITE, MAP_SHARED, fd, 0);

	if (image == MAP_FAILED)
		return;
	vec_each(byte, changed)
		if (place_of(code, offset, *byte) < (uint64_t)file.st_size)
			image[place_of(code, offset, *byte)] = *original_byte(code, *byte);
	munmap(image, file.st_size);
}

void code_copy_clean_in_file(const struct copied_code *code, int descriptor, uint64_t offset)
{
	char *path = proc_path(code->task, descriptor, "");
	int reading = file_open_regular(path), writing;
	address_vec changed = { 0 };

	free(path);
	if (reading < 0)
		return;
	list_breakpoints(code, reading, offset, &changed);
	path = text_format("fd/%d", reading);
	writing = changed.count ? proc_open(0, path, O_RDWR) : -1;
	if (writing >= 0) {
		write_to_file(code, writing, offset, &changed);
		close(writing);
	}
	free(path);
	vec_free(&changed);
	close(reading);
}

static int count_distinct(const uint8_t *bytes)
{
	int count = 0;

	for (size_t i = 0; i < NEEDLE_BYTES; i++)
		count += !memchr(bytes, bytes[i], i);
	return count;
}

/* Returns the address in the file of the most varied bytes that no probe has changed, or 0. */
static uint64_t choose_needle(const struct copied_code *code)
{
	struct original original = original_of(code);
	size_t size = MIN(original.size, NEEDLE_WINDOW), skipped = (original.size - size) / 2;
	uint64_t start = original.address + skipped, best = 0;
	bool is_probed[NEEDLE_WINDOW] = { 0 };
	int most = 0;

	vec_each(probe, &prober_of(code->process)->probes.all)
		for (size_t i = 0; probe->binary == code->mapping->binary && i < LONGEST_PROBE; i++)
			if (probe->site.address + i - start < size)
				is_probed[probe->site.address + i - start] = true;
	for (size_t i = 0; i + NEEDLE_BYTES <= size; i++) {
		int distinct = count_distinct(original.bytes + skipped + i);

		if (distinct > most && !memchr(is_probed + i, true, NEEDLE_BYTES)) {
			most = distinct;
			best = start + i;
		}
	}
	return best;
}

struct search {
	const struct copied_code *code;
	uint64_t needle, deadline;
	uint8_t *page;
	bool has_found;
};

static bool clean_if_copy(const struct search *search, uint64_t found)
{
	const struct copied_code *code = search->code;
	struct original original = original_of(code);
	size_t size = MIN(SAMPLE_BYTES, original.address + original.size - search->needle);
	uint8_t sample[SAMPLE_BYTES];

	return memory_map_peek(code->task, found, sample, size) &&
	       is_mostly_same(sample, original_byte(code, search->needle), size) &&
	       code_copy_clean_at(code, found - place_of(code, 0, search->needle));
}

static void search_page(struct search *search, uint64_t address, size_t size)
{
	const uint8_t *needle = original_byte(search->code, search->needle), *at = search->page;

	if (!memory_map_peek(search->code->task, address, search->page, size))
		return;
	for (; (at = memmem(at, search->page + size - at, needle, NEEDLE_BYTES)); at++)
		if (clean_if_copy(search, address + (at - search->page)))
			search->has_found = true;
}

/* Only pages that are in use are read, so none is brought into memory for this. */
static void search_region(struct search *search, const struct region *region)
{
	size_t page = getpagesize();

	for (uint64_t start = region->start; start < region->end && clock_now() < search->deadline;
	     start += PAGES_AT_ONCE * page) {
		address_vec pages =
			memory_map_pages(search->code->task, start,
					 MIN(PAGES_AT_ONCE, (region->end - start) / page));

		for (size_t i = 0; i < pages.count; i++) {
			uint64_t address = start + i * page;

			if (pages.items[i] & (PAGE_PRESENT | PAGE_SWAPPED))
				search_page(search, address,
					    MIN(page + NEEDLE_BYTES - 1, region->end - address));
		}
		vec_free(&pages);
	}
}

static int compare_sizes(const void *first, const void *second)
{
	const struct region *a = first, *b = second;

	return compare_numbers(a->end - a->start, b->end - b->start);
}

/* A copy mostly has a mapping of its own, so the large ones come last. */
void code_copies_clean_anywhere(const struct copied_code *code)
{
	struct search search = { code, choose_needle(code), clock_now() + LONGEST_SEARCH };
	region_vec regions;

	if (!search.needle)
		return;
	search.page = reallocate(NULL, getpagesize() + NEEDLE_BYTES, 1);
	regions = memory_map_read_data(code->task);
	vec_sort(&regions, compare_sizes);
	vec_each(region, &regions) {
		search_region(&search, region);
		if (search.has_found)
			search.deadline = MIN(search.deadline, clock_now() + FURTHER_SEARCH);
	}
	memory_map_free(&regions);
	free(search.page);
}

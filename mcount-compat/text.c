#include "mcount-compat/text.h"

#include <errno.h>

#include "mcount-compat/mappings.h"
#include "mcount-compat/patches.h"
#include "mcount-compat/records.h"

#ifndef MADV_DONTNEED_LOCKED
#define MADV_DONTNEED_LOCKED 24
#endif

/* What is found in the pages that should have patches. */
enum finding {
	FOUND_PATCHED = 1,
	FOUND_ORIGINAL = 2,
	FOUND_NOTHING = 4,
	FOUND_OTHER = 8,
};

/* The part of a module's code that a call is about. */
struct code_span {
	struct patched_module *module;
	struct code_range range;
	const struct page_note *notes; /* from its first page on */
};

static bool find_span(struct patched_module *module, struct code_range range,
		      struct code_span *span)
{
	const struct page_note *notes = load(&module->notes);
	struct code_range code = module->code;
	uint64_t start = range.start > code.start ? range.start : code.start;
	uint64_t end = range_end(range) < range_end(code) ? range_end(range) : range_end(code);

	if (!notes || start >= end)
		return false;
	*span = (struct code_span){ module,
				    { start, end - start },
				    notes + (start - code.start) / page_size };
	return true;
}

/* It is empty if the kernel will refuse it. */
static struct code_range range_at(uint64_t start, uint64_t size)
{
	size = whole_pages(size);
	return (struct code_range){ start, start % page_size || start + size < start ? 0 : size };
}

/* The module may have been unmapped unnoticed, and its place given to data. */
static bool is_still_there(const struct code_span *span)
{
	for (uint64_t i = 0; !is_filtered && i < span->range.size / page_size; i++)
		if (patches_are_in(&span->notes[i], span->range.start + i * page_size))
			return true;
	return is_filtered;
}

/* The first run of patched pages or trampolines that lies in a range. */
static struct code_range first_to_keep(struct code_range range)
{
	struct patched_module *module, *end = patches_begin_visit(&module);
	struct code_range first = { 0 };
	struct code_span span;

	for (; module < end; module++) {
		uint64_t from = 0, to, pages;

		if (module->area.range.start < range_end(range))
			range_keep_first(&first, module->area.range, range.start);
		if (!find_span(module, range, &span) || !is_still_there(&span))
			continue;
		pages = span.range.size / page_size;
		while (from < pages && !span.notes[from].changed_at)
			from++;
		for (to = from; to < pages && span.notes[to].changed_at;)
			to++;
		range_keep_first(&first,
				 (struct code_range){ span.range.start + from * page_size,
						      (to - from) * page_size },
				 range.start);
	}
	patches_end_visit();
	return first;
}

/* Drops the unpatched pages here. The program's call gets the last stretch, or one that failed. */
void text_madvise(const struct system_call *call)
{
	uint64_t *start = call_argument(call, 0), *size = call_argument(call, 1);
	struct code_range rest = range_at(*start, *size), failed = { 0 }, kept;
	int advice = (int)*call_argument(call, 2);

	if (advice != MADV_DONTNEED && advice != MADV_DONTNEED_LOCKED)
		return;
	while (rest.size && (kept = first_to_keep(rest)).size) {
		uint64_t end = range_end(rest);

		if (kept.start > rest.start &&
		    SYSTEM(madvise, rest.start, kept.start - rest.start, advice))
			failed = (struct code_range){ rest.start, kept.start - rest.start };
		rest.start = range_end(kept) < end ? range_end(kept) : end;
		*size = rest.size = end - rest.start;
		*start = rest.start;
	}
	if (!failed.size)
		return;
	SYSTEM(madvise, rest.start, rest.size, advice);
	*start = failed.start;
	*size = failed.size;
}

/* Returns a set of enum finding, for what is at `copy`. */
static unsigned examine(const struct code_span *span, uint64_t copy)
{
	unsigned found = 0;

	for (uint64_t i = 0; i < span->range.size / page_size; i++) {
		const struct page_note *note = &span->notes[i];
		uint64_t page = copy + i * page_size, sum;

		if (!note->changed_at)
			continue;
		if (patches_are_in(note, page)) {
			found |= FOUND_PATCHED;
			continue;
		}
		sum = mappings_compare(page, 0) == -EFAULT ? 0 : patches_sum(page);
		found |= !sum			   ? FOUND_NOTHING :
			 sum == note->original_sum ? FOUND_ORIGINAL :
						     FOUND_OTHER;
	}
	return found;
}

/* Where a file is behind a patched page, dropping that brings the original back. */
static void unpatch(struct patched_module *module)
{
	struct mappings mappings;
	struct mapping mapping;
	struct code_span span;

	if (!mappings_open(&mappings))
		return;
	while (mappings_next(&mappings, &mapping)) {
		if (!mapping.has_file ||
		    !find_span(module, range_at(mapping.start, mapping.end - mapping.start), &span))
			continue;
		for (uint64_t at = 0; at < span.range.size; at += page_size)
			if (patches_are_in(&span.notes[at / page_size], span.range.start + at))
				SYSTEM(madvise, span.range.start + at, page_size, MADV_DONTNEED);
	}
	mappings_close(&mappings);
}

static bool write_copy(const struct code_span *span, uint64_t copy)
{
	struct mapping mapping;

	if (!mappings_find(copy, &mapping) || mapping.is_shared ||
	    mapping.end < copy + span->range.size ||
	    SYSTEM(mprotect, mapping.start, mapping.end - mapping.start,
		   mapping.protection | PROT_WRITE))
		return false;
	patches_write(span->module, span->range, copy);
	SYSTEM(mprotect, mapping.start, mapping.end - mapping.start, mapping.protection);
	return true;
}

/* Returns whether the copy has been changed. */
static bool patch_span(const struct code_span *span, uint64_t copy, bool may_write)
{
	unsigned found = examine(span, copy);

	span->module->is_blank |= !!(found & FOUND_NOTHING);
	if (!(found & (FOUND_ORIGINAL | FOUND_OTHER)))
		return false;
	if (may_write && !(found & (FOUND_OTHER | FOUND_NOTHING)) && write_copy(span, copy))
		return true;
	records_put_gap(GAP_CODE_REPLACED, span->range.start);
	if (!(found & FOUND_PATCHED))
		unpatch(span->module);
	return false;
}

/* What is at `copy` is about to be the code in a range. Returns whether it has been changed. */
static bool patch_copy(struct code_range range, uint64_t copy, bool may_write)
{
	struct patched_module *module, *end = patches_begin_visit(&module);
	bool is_changed = false;
	struct code_span span;

	for (; module < end && !is_filtered; module++)
		if (find_span(module, range, &span) && (copy != range.start || module->is_blank))
			is_changed |= patch_span(&span, copy + (span.range.start - range.start),
						 may_write);
	patches_end_visit();
	return is_changed;
}

/* Returns whether the range has patched code, and marks that to be checked once it is filled. */
static bool expect_filling(struct code_range range)
{
	struct patched_module *module, *end = patches_begin_visit(&module);
	bool has_code = false;
	struct code_span span;

	for (; module < end; module++)
		if (find_span(module, range, &span))
			has_code = module->is_blank = true;
	patches_end_visit();
	return has_code;
}

/* A file is mapped elsewhere first, patched there, and moved into place in one step. */
void text_mmap(const struct system_call *call)
{
	struct code_range range = range_at(*call_argument(call, 0), *call_argument(call, 1));
	int protection = (int)*call_argument(call, 2), flags = (int)*call_argument(call, 3);
	bool may_move = machine_has_thunks() && !(flags & MAP_FIXED_NOREPLACE);
	long copy;

	if (!range.start || !expect_filling(range) ||
	    !(flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) || flags & MAP_ANONYMOUS ||
	    !(protection & PROT_EXEC) || is_filtered)
		return;
	copy = SYSTEM(mmap, 0, range.size, protection, flags & ~(MAP_FIXED | MAP_FIXED_NOREPLACE),
		      *call_argument(call, 4), *call_argument(call, 5));
	if (copy < 0)
		return;
	if (patch_copy(range, copy, may_move) &&
	    SYSTEM(mremap, copy, range.size, range.size, MREMAP_MAYMOVE | MREMAP_FIXED,
		   range.start) >= 0)
		machine_return(call->registers, call->sp, range.start);
	else
		SYSTEM(munmap, copy, range.size);
}

void text_mremap(const struct system_call *call)
{
	uint64_t copy = *call_argument(call, 0);
	uint64_t old_size = *call_argument(call, 1), new_size = *call_argument(call, 2);

	if (*call_argument(call, 3) & MREMAP_FIXED && copy % page_size == 0)
		patch_copy(range_at(*call_argument(call, 4),
				    old_size < new_size ? old_size : new_size),
			   copy, true);
}

void text_mprotect(const struct system_call *call)
{
	uint64_t start = *call_argument(call, 0);

	if (*call_argument(call, 2) & PROT_EXEC)
		patch_copy(range_at(start, *call_argument(call, 1)), start, true);
}

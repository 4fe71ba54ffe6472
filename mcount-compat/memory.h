/* Keeps the runtime's memory and patches out of the way of a program that manages its own. */
#pragma once

#include "mcount-compat/runtime.h"

#pragma GCC visibility push(hidden)

/* A system call that the program is about to make, through its own wrapper or syscall(). */
struct system_call {
	struct saved_registers *registers;
	uint64_t *sp;
	bool has_number; /* before the arguments */
};

/* A change takes effect. */
static inline uint64_t *call_argument(const struct system_call *call, int index)
{
	index += call->has_number;
	return index < 6 ? machine_argument(call->registers, index) :
			   machine_seventh_argument(call->registers, call->sp);
}

extern uint64_t page_size;

static inline uint64_t whole_pages(uint64_t size)
{
	return (size + page_size - 1) & -page_size;
}

static inline uint64_t range_end(struct code_range range)
{
	return range.start + range.size;
}

/* Keeps in *first the lowest of the ranges that end behind `address`. It begins empty. */
static inline void range_keep_first(struct code_range *first, struct code_range range,
				    uint64_t address)
{
	if (range.size && range_end(range) > address &&
	    (!first->size || range.start < first->start))
		*first = range;
}

/* mappings.c. A sandboxed process cannot open them. */
struct mappings {
	long fd, at, size;
	char text[128];
};

struct mapping {
	uint64_t start, end;
	int protection;
	bool is_shared, has_file;
};

bool mappings_open(struct mappings *mappings);
bool mappings_next(struct mappings *mappings, struct mapping *mapping);
void mappings_close(struct mappings *mappings);
bool mappings_find(uint64_t address, struct mapping *mapping);

/* Returns 0 if an aligned word has the value, -EAGAIN if not, and -EFAULT if it cannot be read. */
long mappings_compare(uint64_t address, uint32_t value);

/* patches.c. What is noted of each page of code, to tell later what has become of it. */
struct page_note {
	uint64_t original_sum;
	uint32_t witness; /* 1 more than the offset of a word that a patch has changed, or 0 */
	uint32_t patched_word;
};

struct patched_module {
	struct code_range area, code;
	const struct patch_header *list;
	struct page_note *notes; /* NULL until it is patched */
	bool is_blank; /* some of its code was mapped anew, and is yet to be filled */
};

void patches_add_area(struct code_range area);
void patches_remove_area(uint64_t start);
void patches_apply(struct code_range code, const struct patch_header *list);

/* Writes the patches for a range of the module's code into a copy of that at `copy`. */
void patches_write(const struct patched_module *module, struct code_range range, uint64_t copy);

/* Modules stay valid between these two. The first returns their end. */
struct patched_module *patches_begin_visit(struct patched_module **first);
void patches_end_visit(void);

uint64_t patches_sum(uint64_t page);

/* Whether a copy of a page, or the page itself, is readable and has its patches. */
bool patches_are_in(const struct page_note *note, uint64_t page);

/* Applies range_keep_first() to the memory that the patches have taken. */
void patches_find_memory(struct code_range *first, uint64_t address);

/* text.c. These come before the calls that they are named for. */
void text_madvise(const struct system_call *call);
void text_mmap(const struct system_call *call);
void text_mremap(const struct system_call *call);
void text_mprotect(const struct system_call *call);

/* signal_stacks.c. The size is AT_MINSIGSTKSZ. */
extern uint64_t signal_frame_size;
void signal_stacks_intercept(const struct system_call *call);

/* limits.c. By how much the runtime has raised the soft and the hard RLIMIT_AS. */
struct margins {
	uint64_t soft, hard;
};

/* Returns false if the shared memory would take too much from the program. */
bool limits_start(struct margins inherited, uint64_t shared_size);

/* Makes room for what the runtime has mapped, and for `more`. */
void limits_update(uint64_t more);
struct margins limits_margins(void);

/* The last two are the places of those arguments, or -1 if the call has none. */
void limits_prlimit(const struct system_call *call, int new, int old);
void limits_mlockall(const struct system_call *call);

#pragma GCC visibility pop

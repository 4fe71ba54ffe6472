#include "mcount-compat/limits.h"

#include <errno.h>
#include <sys/resource.h>

#include "mcount-compat/mappings.h"
#include "mcount-compat/patches.h"

/* A hard limit cannot be raised again, so it gets room for the trampolines of later programs. */
#define HARD_MARGIN ((uint64_t)MOST_BLOCKS * BLOCK_BYTES + (256UL << 20))

/* For the alignment of the shared memory, an exec's environment and the like. */
#define SMALL_CHANGE (256UL << 10)

/* Where no room can be made, the shared memory may take one part in this, or this much. */
#define BEARABLE_SHARE 16
#define BEARABLE_SIZE (2UL << 20)

/* NOLINTNEXTLINE(*-reserved-identifier,cert-dcl*): the linker's names for the runtime's ends */
extern const char __ehdr_start[] __attribute__((visibility("hidden"))),
	_end[] __attribute__((visibility("hidden")));

/* The limits that the program is shown, for as long as the kernel has the given ones. */
static struct rlimit64 shown = { RLIM64_INFINITY, RLIM64_INFINITY };
static struct rlimit64 given = { RLIM64_INFINITY, RLIM64_INFINITY };
static uint64_t shared_size;

/* The lowest range of the runtime's that ends behind an address; empty if there is none. */
static struct code_range first_own(uint64_t address)
{
	struct code_range first = { 0 };

	range_keep_first(&first, (struct code_range){ (uintptr_t)pool, pool ? shared_size : 0 },
			 address);
	range_keep_first(
		&first,
		(struct code_range){ (uintptr_t)__ehdr_start,
				     whole_pages((uintptr_t)_end - (uintptr_t)__ehdr_start) },
		address);
	patches_find_memory(&first, address);
	return first;
}

static uint64_t own_size(void)
{
	uint64_t size = SMALL_CHANGE + (pool ? 0 : shared_size);

	for (struct code_range own = first_own(0); own.size; own = first_own(range_end(own)))
		size += own.size;
	return size;
}

static uint64_t raised(uint64_t limit, uint64_t margin, uint64_t most)
{
	return limit + margin < limit || limit + margin > most ? most : limit + margin;
}

/* Returns the kernel's limits, and puts in *seen what the program is to take them for. */
static struct rlimit64 read_limits(struct rlimit64 *seen)
{
	struct rlimit64 actual = given;

	SYSTEM(prlimit64, 0, RLIMIT_AS, NULL, &actual);
	seen->rlim_cur = actual.rlim_cur == given.rlim_cur ? shown.rlim_cur : actual.rlim_cur;
	seen->rlim_max = actual.rlim_max == given.rlim_max ? shown.rlim_max : actual.rlim_max;
	return actual;
}

/* Sets *tried to the last limits passed to the kernel. If they are not `given`, it refused. */
static void set_limits(struct rlimit64 wanted, uint64_t more, struct rlimit64 *tried)
{
	struct rlimit64 seen, actual = read_limits(&seen);
	uint64_t margin = own_size() + more;

	tried->rlim_max = raised(wanted.rlim_max, HARD_MARGIN, RLIM64_INFINITY);
	tried->rlim_cur = raised(wanted.rlim_cur, margin, tried->rlim_max);
	if (SYSTEM(prlimit64, 0, RLIMIT_AS, tried, NULL)) {
		if (wanted.rlim_max > seen.rlim_max)
			return;
		tried->rlim_max = actual.rlim_max;
		tried->rlim_cur = raised(wanted.rlim_cur, margin, actual.rlim_max);
		if (SYSTEM(prlimit64, 0, RLIMIT_AS, tried, NULL))
			return;
	}
	shown = wanted;
	given = *tried;
}

void limits_update(uint64_t more)
{
	struct rlimit64 seen, tried;

	if (shown.rlim_cur == RLIM64_INFINITY || is_filtered)
		return;
	read_limits(&seen);
	set_limits(seen, more, &tried);
}

bool limits_start(struct margins inherited, uint64_t size)
{
	shared_size = size;
	given = read_limits(&shown);
	shown.rlim_cur -= inherited.soft < given.rlim_cur ? inherited.soft : 0;
	shown.rlim_max -= inherited.hard < given.rlim_max ? inherited.hard : 0;
	limits_update(0);
	return size <= BEARABLE_SIZE || size <= shown.rlim_cur / BEARABLE_SHARE ||
	       size <= given.rlim_cur - shown.rlim_cur;
}

struct margins limits_margins(void)
{
	struct rlimit64 seen, actual;

	if (shown.rlim_cur == RLIM64_INFINITY)
		return (struct margins){ 0 };
	actual = read_limits(&seen);
	return (struct margins){ actual.rlim_cur - seen.rlim_cur, actual.rlim_max - seen.rlim_max };
}

/* The work is done here. The program's own call repeats it, and so gets the same result. */
void limits_prlimit(const struct system_call *call, int new, int old)
{
	struct rlimit64 *repeated = (void *)thread.repeated_limits;
	static struct rlimit64 ignored;
	struct rlimit64 *from = new < 0 ? NULL : (void *)*call_argument(call, new);
	struct rlimit64 *to = old < 0 ? NULL : (void *)*call_argument(call, old);
	struct rlimit64 wanted = { 0 };

	if (from && !is_filtered && mappings_compare((uintptr_t)from, 0) == -EFAULT)
		return;
	if (from)
		wanted = *from;
	if (wanted.rlim_cur > wanted.rlim_max || (to && SYSTEM(prlimit64, 0, RLIMIT_AS, NULL, to)))
		return;
	if (to) {
		read_limits(to);
		*call_argument(call, old) = (uintptr_t)&ignored;
	}
	if (from) {
		set_limits(wanted, 0, repeated);
		*call_argument(call, new) = (uintptr_t)repeated;
	}
}

/* Returns the size of the program's own mappings, or 0. Locks them unless `how` is negative. */
static uint64_t visit_programs_memory(int how)
{
	struct mappings mappings;
	struct mapping mapping;
	uint64_t size = 0;

	if (!mappings_open(&mappings))
		return 0;
	/* The vsyscall page, in the kernel's half, is no part of the process. */
	while (mappings_next(&mappings, &mapping) && (int64_t)mapping.start >= 0) {
		for (uint64_t at = mapping.start; at < mapping.end;) {
			struct code_range own = first_own(at);
			uint64_t end =
				own.size && own.start < mapping.end ? own.start : mapping.end;

			if (end > at && how >= 0)
				SYSTEM(mlock2, at, end - at, how);
			size += end > at ? end - at : 0;
			at = end < mapping.end ? range_end(own) : end;
		}
	}
	mappings_close(&mappings);
	return size;
}

/* The kernel would refuse MCL_CURRENT for the size of the shared memory, or fill all of that. */
void limits_mlockall(const struct system_call *call)
{
	int flags = (int)*call_argument(call, 0);
	struct rlimit64 limit = { 0 };
	uint64_t size;
	long result;

	if (!pool || !(flags & MCL_CURRENT) || !(flags & MCL_FUTURE || machine_has_thunks()))
		return;
	size = visit_programs_memory(-1);
	result = size ? SYSTEM(mlockall, flags | MCL_ONFAULT) : -EINVAL;
	if (result == -ENOMEM && !SYSTEM(prlimit64, 0, RLIMIT_MEMLOCK, NULL, &limit) &&
	    size <= limit.rlim_cur)
		result = 0;
	if (result)
		return;
	SYSTEM(munlock, pool, shared_size);
	visit_programs_memory(flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
	if (flags & MCL_FUTURE)
		*call_argument(call, 0) = flags & ~MCL_CURRENT;
	else
		machine_return(call->registers, call->sp, 0);
}

#include "user/record/injection/injection.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/param.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/record/host/proc.h"
#include "user/record/injection/areas.h"
#include "user/record/injection/caves.h"
#include "user/record/injection/joining.h"
#include "user/record/injection/obstacles.h"

#define FIRST_RETRY MILLISECOND
#define LONGEST_RETRY (200 * MILLISECOND)
#define PATIENCE (10 * SECOND)

/* After so many tries, a signal frame in an old trampoline is taken to be a stale one. */
#define TRIES_FOR_FRAMES 8

#define NO_CAVE "its code has no spare bytes for the stub that loads the runtime"

struct operation {
	struct injection *injection;
	const struct invitation *invitation;
	placed_area_vec *areas;
	uint32_t generation;
	int tries;
	bool has_old_areas; /* of earlier sessions */
	int (*borrowed)(struct operation *operation, struct loan *loan);
};

static void survey(struct injection *injection, const region_vec *regions)
{
	injection->caves = caves_find(proc_live_thread(injection->world.process), regions);
	vec_each(cave, &injection->caves) {
		uint8_t bytes[STUB_BYTES];

		if (!file_read_at(injection->memory, bytes, sizeof(bytes), (off_t)cave->address) &&
		    memcmp(bytes, cave->original, sizeof(bytes)) != 0)
			vec_push(&injection->used_caves, *cave);
	}
	vec_each(region, regions)
		if (region_is_vdso(region))
			injection->vdso = region->start;
}

/* The descriptor goes on meaning this program's memory, so no write can reach a later one's. */
int injection_open(struct injection *injection, pid_t process, struct fence *fence)
{
	region_vec regions;

	*injection = (struct injection){ { process, fence },
					 proc_open(proc_live_thread(process), "mem", O_RDWR) };
	if (injection->memory < 0 && errno != EACCES && errno != EPERM)
		return fail(ESRCH, "process %d has ended", process);
	if (injection->memory < 0)
		return fail(
			EPERM,
			"uktrace may not ptrace process %d; run it with sudo, or set kernel.yama.ptrace_scope to 0",
			process);
	regions = memory_map_read(proc_live_thread(process));
	for (size_t next = 0; image_find(injection->memory, &regions, &next, &injection->image) &&
			      !image_is_own(&injection->image);)
		;
	survey(injection, &regions);
	memory_map_free(&regions);
	return 0;
}

void injection_close(struct injection *injection)
{
	if (injection->memory >= 0)
		close(injection->memory);
	vec_free(&injection->world.threads);
	spare_pages_free(&injection->spare);
	vec_free(&injection->caves);
	vec_free(&injection->used_caves);
	stopped_stacks_free(&injection->stacks);
}

static bool has_joined(const struct image *image, int segment)
{
	return image->address && image->ledger.pool &&
	       image->ledger.request.segment == (uint64_t)segment;
}

uint32_t injection_read_generation(pid_t process, int segment)
{
	struct image *image = allocate(struct image);
	region_vec regions = memory_map_read(proc_live_thread(process));
	int memory = proc_open(proc_live_thread(process), "mem", O_RDONLY);
	uint32_t generation = 0;

	for (size_t next = 0; !generation && image_find(memory, &regions, &next, image);)
		generation = has_joined(image, segment) ? image->ledger.generation : 0;
	if (memory >= 0)
		close(memory);
	memory_map_free(&regions);
	free(image);
	return generation;
}

/* Tries again for as long as the threads are where they must not be, or do not stop. */
static int stop(struct operation *operation, int (*action)(struct world *world, void *context),
		bool needs_loan, uint64_t patience)
{
	struct injection *injection = operation->injection;
	uint64_t deadline = clock_now() + patience, pause = FIRST_RETRY;

	injection->world.needs_loan = needs_loan;
	for (operation->tries = 0;; operation->tries++) {
		int status = world_stop(&injection->world, action, operation);

		injection->longest_pause = MAX(injection->longest_pause, injection->world.pause);
		if (status != -EAGAIN || clock_now() > deadline)
			return status;
		nanosleep(&(struct timespec){ .tv_nsec = (long)pause }, NULL);
		pause = MIN(2 * pause, LONGEST_RETRY);
	}
}

static void read_stacks(struct injection *injection)
{
	stopped_stacks_free(&injection->stacks);
	stopped_stacks_read(&injection->stacks, &injection->world);
}

static bool is_in_runtime(const struct image *image, uint64_t address)
{
	return image->address && address - image->address < image->ledger.end - image->address;
}

/* A thread that a killed uktrace had borrowed may not have finished with its stub. */
static bool is_any_stub_in_use(struct injection *injection)
{
	read_stacks(injection);
	vec_each(resumption, &injection->stacks.resumptions) {
		if (resumption->thread && is_in_runtime(&injection->image, resumption->ip))
			return true;
		vec_each(cave, &injection->used_caves)
			if (resumption->ip - cave->address < STUB_BYTES)
				return true;
	}
	return false;
}

static bool clear_caves(struct injection *injection)
{
	bool are_clear = true;

	vec_each(cave, &injection->used_caves)
		are_clear &= pwrite(injection->memory, cave->original, STUB_BYTES,
				    (off_t)cave->address) == STUB_BYTES;
	injection->used_caves.count = 0;
	return are_clear;
}

static int borrow(struct world *world, void *context)
{
	struct operation *operation = context;
	struct injection *injection = operation->injection;
	struct loan loan;

	if ((injection->used_caves.count && operation->tries < TRIES_FOR_FRAMES &&
	     is_any_stub_in_use(injection)) ||
	    !clear_caves(injection))
		return fail(EAGAIN, "process %d is still running a stub", world->process);
	vec_each(thread, &world->threads) {
		int status;

		if (!thread->is_listed ||
		    !loan_begin(&loan, thread, injection->memory, &injection->caves))
			continue;
		world_lend(world, thread);
		status = operation->borrowed(operation, &loan);
		loan_end(&loan);
		return status;
	}
	return fail(EAGAIN, "no thread of process %d can be borrowed", world->process);
}

static int load(struct operation *operation, struct loan *loan)
{
	return image_load(loan, &operation->injection->image);
}

static int join(struct operation *operation, struct loan *loan)
{
	struct injection *injection = operation->injection;
	int status =
		joining_attach(loan, &injection->image, injection->vdso, operation->invitation);

	if (!status && areas_are_many(&injection->image)) {
		read_stacks(injection);
		areas_release_old(loan, &injection->image, &injection->stacks);
	}
	return status;
}

static int reserve(struct operation *operation, struct loan *loan)
{
	int status = 0;

	vec_each(area, operation->areas)
		status = status ?: areas_reserve(loan, &operation->injection->image, area);
	return status;
}

static int describe(struct operation *operation, struct loan *loan)
{
	int status = 0;

	vec_each(area, operation->areas)
		status = status ?: areas_describe(loan, &operation->injection->image, area);
	return status;
}

static int with_loan(struct operation *operation, int (*step)(struct operation *, struct loan *))
{
	operation->borrowed = step;
	return stop(operation, borrow, true, PATIENCE);
}

/* The process runs between the steps, so that no pause is long. */
static int place(struct operation *operation)
{
	struct injection *injection = operation->injection;
	bool is_any_new = false;
	int status = injection->image.address ? 0 : with_loan(operation, load);

	if (!status && !has_joined(&injection->image, operation->invitation->segment))
		status = with_loan(operation, join);
	if (status)
		return status;
	vec_each(area, operation->areas) {
		areas_find(injection->memory, &injection->image, area);
		is_any_new |= !area->entry;
	}
	status = is_any_new ? with_loan(operation, reserve) : 0;
	vec_each(area, operation->areas)
		status = status ?: areas_write(injection->memory, &injection->image, area);
	return status ?: with_loan(operation, describe);
}

static void stock_pages(struct injection *injection)
{
	const struct ledger *ledger = &injection->image.ledger;

	for (size_t i = 0; i < MOST_AREAS; i++)
		if (ledger->areas[i].session == ledger->session)
			spare_pages_stock(&injection->spare, ledger->areas[i].code.size);
}

static void remove_patches(struct injection *injection)
{
	struct image *image = &injection->image;

	image->ledger.generation = 0;
	image_save(injection->memory, image, image->ledger.generation);
	for (struct ledger_area *entry = image->ledger.areas;
	     entry < image->ledger.areas + MOST_AREAS; entry++) {
		if (!entry->is_applied)
			continue;
		live_patches_remove(injection->memory, &injection->spare, entry,
				    &injection->stacks);
		entry->is_applied = false;
		image_save(injection->memory, image, *entry);
	}
}

/*
 * A trampoline of an earlier session may lead back into what is about to be overwritten. A thread
 * in the runtime may be on its way to one, unless the patches that are in now have brought it
 * there.
 */
static bool is_in_old_code(const struct operation *operation, const struct resumption *resumption)
{
	const struct image *image = &operation->injection->image;
	const struct ledger *ledger = &image->ledger;

	if (!resumption->thread && operation->tries >= TRIES_FOR_FRAMES)
		return false;
	if (is_in_runtime(image, resumption->ip))
		return !ledger->generation;
	for (const struct ledger_area *entry = ledger->areas; entry < ledger->areas + MOST_AREAS;
	     entry++)
		if (resumption->ip - entry->address < entry->size)
			return entry->session != ledger->session;
	return false;
}

static int swap_patches(struct world *world, void *context)
{
	struct operation *operation = context;
	struct injection *injection = operation->injection;
	struct image *image = &injection->image;
	int status = 0;

	read_stacks(injection);
	vec_each(resumption, &injection->stacks.resumptions)
		if (operation->has_old_areas && is_in_old_code(operation, resumption))
			return fail(EAGAIN, "a thread of process %d is still in an old trampoline",
				    world->process);
	injection->time = clock_now();
	remove_patches(injection);
	vec_each(area, operation->areas) {
		area->entry->is_applied = true;
		status = status ?: image_save(injection->memory, image, *area->entry);
		status = status ?:
				  live_patches_apply(injection->memory, &injection->spare, area,
						     &injection->stacks);
	}
	if (status) {
		remove_patches(injection);
		return status == -ESRCH ? fail(ESRCH, "process %d has ended", world->process) :
					  status;
	}
	image->ledger.generation = operation->generation;
	image_save(injection->memory, image, image->ledger.generation);
	return 0;
}

int injection_patch(struct injection *injection, const struct invitation *invitation,
		    placed_area_vec *areas, uint32_t generation)
{
	struct operation operation = { injection, invitation, areas, generation };
	const struct ledger *ledger = &injection->image.ledger;
	int status;

	if (injection->image.address && ledger->was_launched)
		return fail(EBUSY, HAS_HOOKS_ALREADY);
	if (!injection->caves.count)
		return fail(ENOSPC, NO_CAVE);
	status = place(&operation);
	if (status)
		return status;
	vec_each(area, areas)
		if (area->is_program && !ledger->generation)
			live_patches_prepare(injection->memory, &injection->spare, area);
	for (size_t i = 0; i < MOST_AREAS; i++)
		operation.has_old_areas |=
			ledger->areas[i].address && ledger->areas[i].session != ledger->session;
	stock_pages(injection);
	return stop(&operation, swap_patches, false, PATIENCE);
}

static int leave(struct operation *operation, struct loan *loan)
{
	struct injection *injection = operation->injection;
	struct image *image = &injection->image;

	if (!image_call(loan, image, INJECTED_LEAVE, 0, 0, 0)) {
		image->ledger.pool = 0;
		image_save(injection->memory, image, image->ledger.pool);
	}
	return 0;
}

static int unpatch(struct world *world __attribute__((unused)), void *context)
{
	struct injection *injection = ((struct operation *)context)->injection;

	read_stacks(injection);
	injection->time = clock_now();
	remove_patches(injection);
	return 0;
}

static bool has_patches(const struct ledger *ledger)
{
	for (size_t i = 0; i < MOST_AREAS; i++)
		if (ledger->areas[i].is_applied)
			return true;
	return false;
}

/* If no thread can be borrowed, as in a stopped process, the shared memory stays mapped. */
int injection_withdraw(struct injection *injection)
{
	struct operation operation = { injection, .borrowed = leave };
	const struct ledger *ledger = &injection->image.ledger;
	int status = 0;

	if (!injection->image.address)
		return 0;
	stock_pages(injection);
	if (has_patches(ledger))
		status = stop(&operation, unpatch, false, PATIENCE);
	if (!status && ledger->pool && obstacles_allow_loan(injection->world.process))
		stop(&operation, borrow, true, SECOND);
	return status;
}

static pid_t find_recorder(const struct injection *injection)
{
	uint64_t pool = injection->image.ledger.pool;
	uint32_t word = 0;

	if (pool > POOL_UNKNOWN)
		file_read_at(injection->memory, &word, sizeof(word),
			     (off_t)(pool + offsetof(struct session, recorder_alive)));
	return (pid_t)(word & FUTEX_TID_MASK);
}

/* Calls `visit` with each image of the process, whichever uktrace's it is, that is not at rest. */
static int visit_leftovers(pid_t process, struct fence *fence, int (*visit)(struct injection *))
{
	struct injection *injection = allocate(struct injection);
	region_vec regions = memory_map_read(proc_live_thread(process));
	int status = 0;

	*injection = (struct injection){ { process, fence },
					 proc_open(proc_live_thread(process), "mem", O_RDWR) };
	for (size_t next = 0;
	     !status && image_find(injection->memory, &regions, &next, &injection->image);) {
		if (!injection->image.ledger.pool && !has_patches(&injection->image.ledger))
			continue;
		if (!injection->caves.count)
			survey(injection, &regions);
		status = visit(injection);
	}
	memory_map_free(&regions);
	injection_close(injection);
	free(injection);
	return status;
}

static int clean_up(struct injection *injection)
{
	pid_t recorder = find_recorder(injection);

	if (recorder == getpid())
		return 0;
	if (recorder)
		return fail(EBUSY, "another uktrace, process %d, has patched it; end that first",
			    recorder);
	return injection_withdraw(injection);
}

int injection_clean_up(pid_t process, struct fence *fence)
{
	return visit_leftovers(process, fence, clean_up);
}

static int is_abandoned(struct injection *injection)
{
	return !find_recorder(injection);
}

bool injection_has_leftovers(pid_t process)
{
	return visit_leftovers(process, NULL, is_abandoned);
}

static int start(struct injection *injection, const struct invitation *invitation)
{
	struct halted_thread thread = { injection->world.process, .call = -1, .is_free = true };
	struct loan loan;

	if (!loan_leave_call(thread.id) || !halted_thread_read(&thread))
		return fail(ESRCH, "it has ended");
	if (proc_is_secure(thread.id)) /* unprivileged processes may write to the pool */
		return fail(EPERM, "it has gained privileges");
	if (!loan_begin(&loan, &thread, injection->memory, &injection->caves))
		return fail(ENOSPC, NO_CAVE);
	return joining_launch(&loan, &injection->image, injection->vdso, invitation);
}

int injection_start_at_exec(pid_t process, const struct invitation *invitation)
{
	struct injection *injection = allocate(struct injection);
	int status = injection_open(injection, process, NULL) ?: start(injection, invitation);

	injection_close(injection);
	free(injection);
	return status;
}

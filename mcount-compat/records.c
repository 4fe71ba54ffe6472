#include "mcount-compat/records.h"

#include <errno.h>

#include "mcount-compat/blocks.h"
#include "mcount-compat/requests.h"

static bool is_slot(uint64_t address)
{
	return address & (BLOCK_BYTES - BLOCK_HEADER);
}

/* After a raw fork, the C library still has the parent's id. */
static uint32_t own_task_id(void)
{
	uint32_t id =
		task_id_offset ? *(const uint32_t *)(machine_thread_block() + task_id_offset) : 0;

	return id && id != thread.cursor.task ? id : (uint32_t)SYSTEM(gettid, 0);
}

/* For a new thread, or the one that a fork has left in a new process. */
static void begin_thread(void)
{
	bool forked = thread.process;
	uint32_t task = own_task_id(), id = load(&process.id);

	if (!id) {
		replace(&process.id, 0, forked ? task : (uint32_t)SYSTEM(getpid, 0));
		id = load(&process.id);
		store(&process.permit, own_permit());
		process.awaits_recorder = forked && pool->holds_children;
	}
	if (thread.process == id) /* a signal handler has done all this meanwhile */
		return;
	/* In a new PID namespace, no id means anything to the recorder. */
	if (id == 1 && forked) {
		__atomic_fetch_add(&pool->escaped, 1, __ATOMIC_RELAXED);
		session = NULL;
	}
	if (forked && leaves_children)
		session = NULL;
	thread.permit = NO_PERMIT;
	thread.cursor = (struct cursor){ .task = task };
	thread.sharing = UNSHARED;
	thread.parent = thread.process;
	store(&thread.process, id);
}

static struct cursor *guest_cursor(uint32_t task)
{
	for (int i = 0; i < GUESTS; i++)
		if (load(&process.guests[i].task) == task)
			return &process.guests[i];
	for (int i = 0; i < GUESTS; i++) {
		struct cursor *guest = &process.guests[i];
		uint32_t other = load(&guest->task);

		if ((!other || SYSTEM(kill, other, 0) == -ESRCH) &&
		    replace(&guest->task, other, task)) {
			*guest = (struct cursor){ .task = task };
			return guest;
		}
	}
	return NULL;
}

static struct cursor *own_cursor(void)
{
	uint32_t task;

	if (!thread.process || thread.process != load(&process.id))
		begin_thread();
	if (thread.sharing == UNSHARED)
		return &thread.cursor;
	task = SYSTEM(gettid, 0);
	if (task != thread.cursor.task)
		return guest_cursor(task);
	if (thread.sharing == SHARED_BY_VFORK)
		thread.sharing = UNSHARED;
	return &thread.cursor;
}

/* The block that a cursor's position has run past the end of. */
static struct block *full_block(uint64_t position)
{
	return (struct block *)((position & -(uint64_t)BLOCK_BYTES) - BLOCK_BYTES);
}

static bool begin_block(struct cursor *cursor, uint64_t old)
{
	struct block *block = blocks_take(old		    ? USE_ANY :
					  cursor->is_losing ? USE_FIRST_AGAIN :
							      USE_FIRST);
	bool guest = cursor != &thread.cursor;

	if (!block)
		return false;
	block->previous = old ? blocks_number(full_block(old)) : 0;
	block->task = cursor->task;
	block->process = guest && !old ? (uint32_t)SYSTEM(getpid, 0) : thread.process;
	block->parent = guest ? thread.process : thread.parent;
	block->fork = thread.fork;
	if (!old)
		block->lost_before = cursor->lost;
	if (!replace(&cursor->next, old, (uintptr_t)block + BLOCK_HEADER)) {
		blocks_give_back(block);
		return true;
	}
	thread.losses += cursor->is_losing;
	cursor->is_losing = false;
	if (old) {
		store(&full_block(old)->next, blocks_number(block));
		return true;
	}
	__atomic_fetch_sub(&pool->room, 1, __ATOMIC_RELAXED);
	__atomic_fetch_sub(&pool->unreported_losses, block->lost_before.count, __ATOMIC_RELAXED);
	blocks_announce(block);
	return true;
}

/* The count is kept where the recorder finds it, even if the task never writes again. */
static void count_loss(struct cursor *cursor, uint32_t kind, uint64_t payload)
{
	uint64_t position = load(&cursor->next);
	/* A signal handler may have found room meanwhile. */
	struct block *last = full_block(position + (is_slot(position) ? BLOCK_BYTES : 0));
	struct record_loss *loss = position ? &last->lost_after : &cursor->lost;
	bool has_place = kind <= HOOK_SWITCH || kind == HOOK_ENTER || kind == HOOK_LEAVE ||
			 kind >= HOOK_FIRST_FUNCTION;
	uint64_t place = kind == HOOK_PYTHON ? UINT64_MAX : has_place ? payload : 0;
	uint32_t bit = cursor->task % REFUSED_BITS;

	if (kind == HOOK_NOTHING)
		return;
	cursor->is_losing = true;
	loss->count++;
	loss->highest = place > loss->highest ? place : loss->highest;
	if (position)
		return;
	__atomic_fetch_add(&pool->unreported_losses, 1, __ATOMIC_RELAXED);
	if (loss->count == 1)
		__atomic_fetch_or(&pool->refused[bit / 64], 1ULL << bit % 64, __ATOMIC_RELAXED);
}

static struct hook_record *reserve(struct cursor *cursor, uint64_t size)
{
	for (;;) {
		uint64_t address = load(&cursor->next);

		if (!is_slot(address)) {
			if (!begin_block(cursor, address))
				return NULL;
			continue;
		}
		address = machine_add_locally(&cursor->next, size);
		if (is_slot(address) && is_slot(address + size - 1))
			return (struct hook_record *)address;
		if (is_slot(address))
			store(&((struct hook_record *)address)->what, HOOK_NOTHING);
	}
}

void records_put(uint32_t kind, uint64_t payload, uint64_t return_address, const uint64_t *data)
{
	struct cursor *cursor = session ? own_cursor() : NULL;
	struct hook_record *record =
		cursor && session ? reserve(cursor, sizeof(*record) << !!data) : NULL;

	if (!record) {
		thread.permit = NO_PERMIT;
		if (cursor && session && blocks_recorder_lives())
			count_loss(cursor, kind, payload);
		else if (session && blocks_recorder_lives())
			__atomic_fetch_add(&pool->unreported_losses, 1, __ATOMIC_RELAXED);
		return;
	}
	if (data) {
		record[1].data = *data;
		store(&record[1].what, HOOK_DATA);
	}
	record->time = blocks_now();
	record->return_address = return_address;
	store(&record->what, payload << HOOK_KIND_BITS | kind);
	if (cursor == &thread.cursor && thread.sharing == UNSHARED && !system_clock)
		thread.permit = own_permit();
	if (process.awaits_recorder) {
		process.awaits_recorder = false;
		records_update_libraries();
	}
}

void records_put_gap(enum gap_cause cause, uint64_t address)
{
	records_put(HOOK_GAP, cause, 0, &address);
}

/* Inlined, it would add to the stack that every slow hook needs. */
__attribute__((noinline)) void records_update_libraries(void)
{
	if (requests_update(BLOCK_LIBRARIES) == UPDATE_FELL_BEHIND)
		records_put_gap(GAP_LIBRARIES_UNANSWERED, 0);
}

void records_put_hook(struct saved_registers *registers __attribute__((unused)), uint64_t *sp,
		      int32_t word)
{
	uint64_t *place = sp + (word >> HOOK_KIND_BITS);

	records_put(word & HOOK_KIND_MASK, PLACE(place), *place, NULL);
}

void records_put_pair(struct saved_registers *registers, uint64_t *sp, int32_t word)
{
	records_put(word, PLACE(sp), 0, machine_argument(registers, 0));
}

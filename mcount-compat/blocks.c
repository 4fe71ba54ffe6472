#include "mcount-compat/blocks.h"

#include <errno.h>
#include <linux/futex.h>
#include <linux/shm.h>
#include <time.h>

static uint32_t block_count;

/* Blocks must be aligned to their size, which the kernel does not see to. */
long blocks_attach(int segment, uint64_t size)
{
	bool has_room = pool && size == (uint64_t)block_count * BLOCK_BYTES;
	long room = has_room ? (long)pool :
			       SYSTEM(mmap, 0, size + BLOCK_BYTES, PROT_NONE,
				      MAP_PRIVATE | MAP_ANONYMOUS, -1);
	long shared = room < 0 ? room :
				 SYSTEM(shmat, segment, (room + BLOCK_BYTES - 1) & -BLOCK_BYTES,
					SHM_REMAP);

	if (shared >= 0 && ((struct session *)shared)->version == RUNTIME_VERSION) {
		SYSTEM(madvise, shared, size, MADV_DONTDUMP);
		if (INJECTED) /* it may be under mlockall(MCL_FUTURE) already */
			SYSTEM(munlock, shared, size);
		pool = (struct session *)shared;
		block_count = size / BLOCK_BYTES;
		return 0;
	}
	if (room >= 0 && !has_room)
		SYSTEM(munmap, room, size + BLOCK_BYTES);
	return shared < 0 ? shared : -EPROTO;
}

/* A hook may still write there. Memory that starts inaccessible is not filled by mlockall. */
void blocks_detach(void)
{
	uint64_t size = (uint64_t)block_count * BLOCK_BYTES;
	long blank = pool ? SYSTEM(mmap, 0, size, PROT_NONE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1) :
			    -EINVAL;

	if (blank < 0)
		return;
	SYSTEM(munlock, blank, size);
	if (SYSTEM(mprotect, blank, size, PROT_READ | PROT_WRITE) ||
	    SYSTEM(mremap, blank, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, pool) < 0)
		SYSTEM(munmap, blank, size);
}

uint64_t blocks_now(void)
{
	struct timespec now;

	if (!system_clock)
		return machine_cycles();
	system_clock(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

struct block *blocks_at(uint32_t number)
{
	return (struct block *)((char *)pool + (size_t)(number % block_count) * BLOCK_BYTES);
}

uint32_t blocks_number(const struct block *block)
{
	return ((const char *)block - (char *)pool) / BLOCK_BYTES;
}

bool blocks_recorder_lives(void)
{
	return load(&pool->recorder_alive[0]) & FUTEX_TID_MASK;
}

#define LONGEST_SILENCE_MS 300
#define SHORTEST_STEP_MS 20
#define SLEEPERS_A_MS 4
#define SPINS 64

bool waits_are_futile(void)
{
	return !blocks_recorder_lives() || load(&pool->last_beat) == load(&pool->heartbeat);
}

/*
 * One task spins, which takes no system call that a sandbox could forbid. Several would keep the
 * recorder from the processors, as would many that wake often. While the runtime starts, a sleep
 * would pass for the program's. Returns how many milliseconds this may count for.
 */
static uint64_t rest(__u32 *word, uint32_t seen)
{
	uint32_t waiters = load(&pool->waiters);
	uint64_t length = SHORTEST_STEP_MS + waiters / SLEEPERS_A_MS;

	if (is_filtered || !thread.process || waiters <= 1) {
		for (int i = 0; i < SPINS; i++)
			machine_pause();
		return SHORTEST_STEP_MS;
	}
	length = length < LONGEST_SILENCE_MS ? length : LONGEST_SILENCE_MS;
	SYSTEM(futex, word, FUTEX_WAIT, seen, (&(struct timespec){ 0, (long)length * 1000000 }));
	return length < LONGEST_SILENCE_MS / 2 ? length : LONGEST_SILENCE_MS / 2;
}

/*
 * Silence is counted in steps of limited length. So a machine that is too busy to run either side,
 * or a job that was stopped as a whole, does not make the recorder look absent.
 */
bool waits_go_on(struct wait *wait, __u32 *word, uint32_t seen)
{
	uint64_t step, now;
	uint32_t beat;

	if (waits_are_futile())
		return false;
	if (!wait->last_step) {
		__atomic_fetch_add(&pool->waiters, 1, __ATOMIC_SEQ_CST);
		*wait = (struct wait){ blocks_now(), .beat = load(&pool->heartbeat) };
	}
	step = rest(word, seen) * pool->ticks_per_ms;
	now = blocks_now();
	beat = load(&pool->heartbeat);
	wait->silence += now - wait->last_step < step ? now - wait->last_step : step;
	wait->last_step = now;
	if (beat != wait->beat)
		wait->silence = 0;
	wait->beat = beat;
	if (wait->silence >= LONGEST_SILENCE_MS * pool->ticks_per_ms)
		store(&pool->last_beat, beat);
	return true;
}

void waits_end(const struct wait *wait)
{
	if (wait->last_step)
		__atomic_fetch_sub(&pool->waiters, 1, __ATOMIC_RELAXED);
}

/* Takes the lowest free block, which is the likeliest to be in memory and in a cache. */
static struct block *take_free(void)
{
	for (uint32_t i = 0; i < BITMAP_WORDS; i++) {
		for (uint64_t word; (word = load(&pool->free[i]));)
			if (replace(&pool->free[i], word, word & (word - 1)))
				return blocks_at(i * 64 + __builtin_ctzll(word));
	}
	return NULL;
}

struct block *blocks_take(enum block_use use)
{
	struct block *block = NULL;
	struct wait wait = { 0 };

	while (blocks_recorder_lives()) {
		uint32_t freed = load(&pool->freed);
		bool has_room = use == USE_ANY || load(&pool->room) > 0;

		block = has_room ? take_free() : NULL;
		if (block || load(&pool->starved) ||
		    (!has_room && (use == USE_FIRST_AGAIN || load(&pool->crowded))) ||
		    !waits_go_on(&wait, &pool->freed, freed))
			break;
	}
	waits_end(&wait);
	return block;
}

static void set_bit(__u64 *bitmap, const struct block *block)
{
	__atomic_fetch_or(&bitmap[blocks_number(block) / 64], 1ULL << blocks_number(block) % 64,
			  __ATOMIC_SEQ_CST);
}

void blocks_give_back(struct block *block)
{
	*block = (struct block){ 0 };
	set_bit(pool->free, block);
}

void blocks_announce(struct block *block)
{
	set_bit(pool->announced, block);
}

/* The pool of shared blocks. Every step is one atomic instruction, so a killed task blocks no one.
 */
#include <linux/futex.h>
#include <time.h>

#include "mcount-compat/runtime.h"

struct session *session, *pool;
int (*system_clock)(int clock, void *time);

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
	return (struct block *)((char *)pool + (size_t)(number % pool->block_count) * BLOCK_BYTES);
}

uint32_t blocks_number(const struct block *block)
{
	return ((const char *)block - (char *)pool) / BLOCK_BYTES;
}

bool blocks_recorder_lives(void)
{
	return load(&pool->presence[0]) & FUTEX_TID_MASK;
}

/* The lowest one, which is the likeliest to be in memory and in a cache. */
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

/*
 * scribbler SEED: writes over the memory that the mcount runtime shares with the recorder. It mixes
 * random words with forgeries that look right enough to be read, and calls no hook meanwhile.
 */
#define _GNU_SOURCE
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mcount-compat/abi/runtime_abi.h"
#include "scenario.h"

#define ROUNDS 300
#define USED_BLOCKS 48
#define RECORDS ((BLOCK_BYTES - BLOCK_HEADER) / sizeof(struct hook_record))

static struct session *session;
static struct hook_record genuine; /* for its time and its place on the stack */
static uint64_t state;
static uint32_t ids[6];

LEAF(step)

INLINE uint64_t draw(void)
{
	state = state * 6364136223846793005 + 1442695040888963407;
	return state ^ state >> 29;
}

INLINE uint64_t draw_word(void)
{
	const uint64_t words[] = {
		0, 1, draw() % USED_BLOCKS, -(draw() % 4), 1ULL << draw() % 64, draw()
	};

	return words[draw() % 6];
}

INLINE struct block *block_at(uint64_t number)
{
	return (struct block *)((char *)session + number * BLOCK_BYTES);
}

INLINE struct hook_record *records_of(struct block *block)
{
	return (struct hook_record *)((char *)block + BLOCK_HEADER);
}

INLINE void forge_records(struct block *block)
{
	for (struct hook_record *record = records_of(block), *end = record + RECORDS; record < end;
	     record++) {
		uint64_t kinds[] = { draw() % 64, draw() % 64, HOOK_PYTHON, genuine.what };
		uint64_t place = (genuine.what >> HOOK_KIND_BITS) + draw() % 64 - 32;

		record->data = draw() % 16 ? genuine.time + (draw() % 16 << 48) : draw_word();
		record->what = (draw() % 4 ? place : draw_word()) << HOOK_KIND_BITS |
			       (kinds[draw() % 4] & HOOK_KIND_MASK);
	}
}

INLINE void forge_block(uint64_t number)
{
	struct block *block = block_at(number);
	uint32_t id = ids[draw() % 6];

	*block = (struct block){ draw() % 2 ? BLOCK_RECORDS : draw() % 8,
				 draw() % USED_BLOCKS,
				 draw() % USED_BLOCKS,
				 id,
				 draw() % 4 ? id : ids[draw() % 6],
				 ids[draw() % 6],
				 draw_word(),
				 .result = (int64_t)draw_word() };
	forge_records(block);
	if (draw() % 4 == 0)
		strcpy((char *)records_of(block), "/bin/true");
	for (int i = 0; i < 2; i++)
		((uint64_t *)block)[draw() % (sizeof(*block) / 8)] = draw_word();
	__atomic_fetch_or(&session->announced[0], 1ULL << number, __ATOMIC_SEQ_CST);
}

INLINE void find_session(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];

	while (fgets(line, sizeof(line), maps))
		if (strstr(line, "/SYSV"))
			session = (struct session *)strtoul(line, NULL, 16);
	CHECK(session);
	step();
	for (int i = 1; i < USED_BLOCKS; i++)
		for (size_t j = 0; j < RECORDS; j++)
			if (records_of(block_at(i))[j].what > genuine.what)
				genuine = records_of(block_at(i))[j];
	CHECK(genuine.what);
}

/* The ids are its own, the recorder's, and some that no task can have. */
int main(int argc, char **argv)
{
	state = strtoull(argv[1], NULL, 10);
	find_session();
	ids[0] = ids[1] = getpid();
	ids[2] = getppid();
	ids[3] = 1 << 22;
	ids[4] = 1U << 31 | 1;
	for (int round = 0; round < ROUNDS; round++) {
		forge_block(1 + draw() % (USED_BLOCKS - 1));
		((uint64_t *)session)[draw() % (offsetof(struct session, announced) / 8 + 1)] =
			draw_word();
		((uint64_t *)session)[draw() % (MOST_BLOCKS * BLOCK_BYTES / 8)] = draw_word();
		usleep(300);
	}
	_exit(0);
}

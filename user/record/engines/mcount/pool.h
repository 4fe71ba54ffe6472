/* The recorder's side of the memory that it shares with the mcount runtime. */
#pragma once

#include "mcount-compat/abi/runtime_abi.h"
#include "user/base/vec.h"
#include "user/record/injection/image.h"

/* What the recorder knows a block to be. Nothing in the shared memory can change that. */
enum block_role {
	BLOCK_IS_UNSEEN,
	BLOCK_IS_RECORDS,
	BLOCK_IS_REQUEST,
	BLOCK_IS_ANSWER,
};

struct pool {
	int id;
	struct session *session;
	uint64_t clock_offset; /* as in the session, which the program may change */
	bool never_holds; /* a task that finds no free block loses its records */
	uint32_t block_count;
	uint32_t first_own; /* the runtime may have the blocks from 1 to below this */
	uint32_t most_tasks;
	uint32_t blocks_an_answer; /* at most */
	uint32_t freed, told; /* blocks so far, and when the waiting tasks were last woken */
	uint8_t roles[MOST_BLOCKS];
	index_vec own; /* free blocks that only the recorder uses, for commands */
	char **environment; /* that brings the runtime into a program */
};

int pool_open(struct pool *pool);
struct invitation pool_invitation(const struct pool *pool);

/* Looks for the runtime in `folder`, or if that is NULL, beside uktrace and where it installs. */
int pool_prepare_preloading(struct pool *pool, const char *folder);

/* Whether no `folder` is given and the runtime is not in its places, as with a static build. */
bool pool_lacks_runtime(const char *folder);

/* From then on the programs go untraced. */
void pool_leave(struct pool *pool);
void pool_close(struct pool *pool);

static inline struct block *pool_block(const struct pool *pool, uint32_t number)
{
	return (struct block *)((char *)pool->session + (size_t)number * BLOCK_BYTES);
}

static inline void *pool_body(const struct pool *pool, uint32_t number)
{
	return (char *)pool_block(pool, number) + BLOCK_HEADER;
}

/* Whether a number is that of one of the runtime's blocks, which the recorder is not using yet. */
static inline bool pool_is_unseen(const struct pool *pool, uint32_t number)
{
	return number && number < pool->first_own && pool->roles[number] == BLOCK_IS_UNSEEN;
}

/* A copy, since the program can change the header at any time. */
struct block pool_read_header(const struct pool *pool, uint32_t number);

/* Whether a number from a header could be a task's id. */
bool pool_is_id(uint32_t id);

/* Appends the blocks that have been announced since the last call. */
void pool_take_announced(struct pool *pool, index_vec *numbers);

/* Searches for the block with records that says it follows another; 0 if there is none. */
uint32_t pool_find_successor(const struct pool *pool, uint32_t number);

void pool_free(struct pool *pool, uint32_t number);
bool pool_is_empty(const struct pool *pool);

/* Call this when a task that had blocks has ended, so that another may take its place. */
void pool_make_room(struct pool *pool);

/* Whether a task may have lost records before it had a block. */
bool pool_has_refused(const struct pool *pool, uint32_t task);
bool pool_has_refused_any(const struct pool *pool);

/* Wakes a waiting task for each block that has been freed since the last call. */
void pool_wake(struct pool *pool);

/* Wakes the task that waits for the answer to a request. Returns false if it has timed out. */
bool pool_answer(struct pool *pool, uint32_t number);

/* Whether a task surely lacks the shared memory, so that a request in its name is forged. */
bool pool_is_foreign_to(const struct pool *pool, uint32_t task);

/* Whether it surely has it. */
bool pool_is_mapped_by(const struct pool *pool, uint32_t task);

/* Whether any process but the recorder has the memory mapped. */
bool pool_is_in_use(const struct pool *pool);

/* The recorder's side of the memory that it shares with the mcount runtime. */
#pragma once

#include "bpf/runtime_abi.h"
#include "user/base/vec.h"

struct pool {
	int id;
	struct session *session;
	index_vec own; /* free blocks that only the recorder uses, for commands */
	char **environment; /* that brings the runtime into a program */
};

/* Looks for the runtime in `folder`, or if that is NULL, beside uktrace and where it installs. */
int pool_open(struct pool *pool, const char *folder);

/* Whether no `folder` is given and the runtime is not in its places, as with a static build. */
bool pool_lacks_runtime(const char *folder);

/* From then on the programs go untraced. */
void pool_leave(struct pool *pool);
void pool_close(struct pool *pool);

static inline struct block *pool_block(const struct pool *pool, uint32_t number)
{
	return (struct block *)((char *)pool->session + (size_t)number * BLOCK_BYTES);
}

/* Whether the runtime may have a block with this number. What it says is not to be trusted. */
bool pool_lends(uint32_t number);

/* Appends the blocks that have been announced since the last call. */
void pool_take_announced(struct pool *pool, index_vec *numbers);

/* Searches for the block with records that says it follows another; 0 if there is none. */
uint32_t pool_find_successor(const struct pool *pool, uint32_t number);

void pool_free(struct pool *pool, uint32_t number);
bool pool_is_empty(const struct pool *pool);

/* Whether any process but the recorder has the memory mapped. */
bool pool_is_in_use(const struct pool *pool);

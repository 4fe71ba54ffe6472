/*
 * The most that a recording may hold. The writer stays within these, and the reader refuses what
 * does not. docs/file-format.md lists them.
 */
#pragma once

#define CHUNK_PAYLOAD_LIMIT (256U << 20)
#define DEPTH_LIMIT (1U << 21) /* four times what the smallest frames reach on an 8 MiB stack */
#define NAME_LIMIT (1U << 20) /* for every string of the catalog but a fact's value */
#define TASK_LIMIT (1U << 22) /* as many as Linux has ids */
#define CATALOG_LIMIT (512U << 20) /* in memory */

/* What the catalog and the tasks that are read at once may take, and more for a large file. */
#define MEMORY_LIMIT (512U << 20)
#define MEMORY_A_FILE_BYTE 128

enum limit {
	WITHIN_LIMITS,
	PAST_CHUNK_LIMIT,
	PAST_DEPTH_LIMIT,
	PAST_NAME_LIMIT,
	PAST_TASK_LIMIT,
	PAST_CATALOG_LIMIT,
	PAST_MEMORY_LIMIT,
};

/* What something that is past the limit "has". */
const char *limit_text(enum limit limit);

/* Describes the refusal to read `name`. Returns 0 for WITHIN_LIMITS. */
int limit_refuse(const char *name, enum limit limit);

#include "user/store/limits.h"

#include <errno.h>

#include "user/base/error.h"

const char *limit_text(enum limit limit)
{
	static const char *const texts[] = {
		[PAST_CHUNK_LIMIT] = "a chunk of more than 256 MiB",
		[PAST_DEPTH_LIMIT] = "calls more than 2097152 deep",
		[PAST_NAME_LIMIT] = "a name of more than 1 MiB",
		[PAST_TASK_LIMIT] = "more than 4194304 tasks",
		[PAST_CATALOG_LIMIT] = "more than 512 MiB of names, tasks and mappings",
		[PAST_MEMORY_LIMIT] = "far more data in use at once than its size allows",
	};

	return texts[limit];
}

int limit_refuse(const char *name, enum limit limit)
{
	if (!limit)
		return 0;
	return fail(EFBIG,
		    "%s has %s, which is past uktrace's limit; "
		    "it is not as a tracer wrote it, so record it again",
		    name, limit_text(limit));
}

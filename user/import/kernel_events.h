/* Puts the records of tracepoints into words, by formats that come from a recording. */
#pragma once

#include "user/base/bytes.h"
#include "user/base/table.h"

struct kernel_remark {
	const char *name; /* GROUP:EVENT */
	char *details; /* NULL if they could not be made */
};

/* Zeroed at first. */
struct kernel_remarks {
	struct table formats; /* by type */
	byte_vec records; /* each behind its size */
	VEC(struct kernel_remark) list;
};

void kernel_remarks_learn(struct kernel_remarks *remarks, const char *system, const char *format);

/* Keeps a record whose format has been learnt, and returns its place in the list. */
size_t kernel_remarks_add(struct kernel_remarks *remarks, struct scanner record);

/* Makes the details. Returns whether all could be made. */
bool kernel_remarks_describe(struct kernel_remarks *remarks);
void kernel_remarks_free(struct kernel_remarks *remarks);

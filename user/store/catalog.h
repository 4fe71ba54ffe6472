/* Everything in a recording but its events. A catalog only grows; a zeroed one is empty. */
#pragma once

#include <stdbool.h>

#include "user/base/vec.h"
#include "user/store/text_set.h"

#define KERNEL_MODULE "[kernel]"

struct catalog_module {
	char *path, *build_id;
	uint32_t first_function, function_count;
};

struct catalog_function {
	uint64_t address; /* in its file, before any load bias */
	char *symbol;
	uint32_t size;
	uint32_t module;
	bool library_call; /* a call from `module` to another; the address is its stub's */
	bool in_kernel; /* a system call, an interrupt or one of the kernel's functions */
	bool is_wait; /* no function, but time off the processor; only a reader adds these */
};

/* A function that was asked for but could not be probed. */
struct catalog_omission {
	uint32_t function;
	uint32_t reason; /* a text */
};

/* From `time` on, a process has a module's addresses moved by `bias`. */
struct catalog_mapping {
	uint64_t time, bias;
	uint32_t process, module;
};

struct catalog_task {
	uint64_t start;
	uint32_t id, process, parent; /* the parent is a task's id, or 0 for the program itself */
	uint32_t name; /* a text; EVENT_TASK_NAME changes it */
};

/* A process runs a program from `time` on. A forked one runs its parent's until it has its own. */
struct catalog_image {
	uint64_t time;
	uint64_t id; /* what `graph` calls the session */
	uint32_t process;
	uint32_t path; /* a text */
};

enum detail_kind {
	DETAIL_SOURCE, /* the text is a file, and the number a line */
	DETAIL_LIBRARY, /* the text names the file that a library call goes to */
	DETAIL_SITE, /* the address to show is this many bytes into the function */
	DETAIL_ALIASES, /* the text is its other symbols, with a space between them */
	DETAIL_LIBRARY_FILE, /* the text is the path of the untraced library that a call went to */
	DETAIL_KINDS,
};

/* Something about a function that is known only of some, or only later. */
struct catalog_detail {
	uint32_t function, kind, text, number;
};

/* A line for `uktrace info`. Its value is for people: code reads properties. A name may repeat. */
struct catalog_fact {
	char *name, *value;
};

/* The numbers are part of the file format. Each comment says what a property's `number` is. */
enum property_kind {
	PROPERTY_DATE, /* when the recording began, in seconds since the epoch */
	PROPERTY_ELAPSED, /* how many nanoseconds it lasted */
	PROPERTY_LOST_EVENTS,
	PROPERTY_LOST_SAMPLES,
	PROPERTY_SAMPLE_PERIOD, /* nanoseconds */
	PROPERTY_SAMPLE_SEGMENT, /* where code begins in the file at `text`; it ends at `end` */
	PROPERTY_DROPPED_FUNCTION, /* when the overhead budget dropped `text`; 0 for the start */
	PROPERTY_DROPPED_WAITS, /* likewise for all waits; only in older recordings */
	PROPERTY_NO_WAITS, /* 1: the options left all waits out */
	PROPERTY_NO_ENGINE, /* 1: it was made with --engine=none */
	PROPERTY_IMPORTED, /* 1: it was converted from a uftrace.data */
	PROPERTY_TARGET_WORD, /* 1 under sudo; `text` is a word that told `record` what to trace */
	PROPERTY_PACKAGE, /* the package_format of the file at `text`; `end` names it */
	PROPERTY_DISTRIBUTION, /* 1 in a container; `text` is its ID in os-release */
	PROPERTY_USDT_PROBES, /* how many the program at `text` has; `end` names the provider */
	PROPERTY_LEAST_WAIT, /* from when waits shorter than `end` may be only in totals */
	PROPERTY_OUTLINE, /* from when module `end` has probes only as the next two say */
	PROPERTY_PROBES_ON, /* when function `end` got its probes */
	PROPERTY_PROBES_OFF, /* when it lost them, perhaps to get them again */
	PROPERTY_PAUSED_FILTER, /* 0: while function `end` has none, -F hides its callees too */
	PROPERTY_SLOW_CALL, /* the middle of a call that set off the snapshot, in the task with id
			       `end` */
};

enum package_format {
	PACKAGE_NONE,
	PACKAGE_DEB,
	PACKAGE_RPM,
	PACKAGE_SOME_RPM, /* in place of a name it has the path that `rpm -qf` would take */
};

/* Something about the whole recording that a reader computes with. A kind may repeat. */
struct catalog_property {
	uint32_t kind;
	uint64_t number, end; /* an `end` that names something is a text's number plus 1 */
	const char *text;
};

struct catalog {
	VEC(struct catalog_module) modules;
	VEC(struct catalog_function) functions;
	VEC(struct catalog_omission) omissions;
	VEC(struct catalog_mapping) mappings;
	VEC(struct catalog_task) tasks;
	VEC(struct catalog_fact) facts;
	VEC(struct catalog_image) images;
	VEC(struct catalog_detail) details;
	VEC(struct catalog_property) properties;
	VEC(char *) texts;
	struct text_set text_numbers;
	index_vec vacant_tasks; /* the numbers of forgotten tasks */
	size_t most_texts; /* or 0; texts beyond it all become "<too many texts>" */
};

/* These copy their strings and return the new item's number. Functions go to the last module. */
uint32_t catalog_add_module(struct catalog *catalog, const char *path, const char *build_id);
uint32_t catalog_add_function(struct catalog *catalog, const char *symbol, uint64_t address,
			      uint32_t size, bool library_call);

/* Gives the function that was added last its DETAIL_ALIASES, unless they are NULL. */
void catalog_add_aliases(struct catalog *catalog, const char *aliases);

/* For functions that become known one by one: adds the module unless it is the last. */
struct catalog_function *catalog_add_function_to(struct catalog *catalog, const char *module,
						 const char *symbol);

/* Only the flight recorder forgets tasks. Their id is 0 until their number is reused. */
uint32_t catalog_add_task(struct catalog *catalog, struct catalog_task task);
void catalog_forget_task(struct catalog *catalog, uint32_t task);

/* An equal text that was added before keeps its number. */
uint32_t catalog_add_text(struct catalog *catalog, const char *text);

/* Notes that a process has begun to run a program: at its launch, or by an exec. */
void catalog_add_image(struct catalog *catalog, uint64_t time, uint32_t process, const char *path);

void catalog_add_fact(struct catalog *catalog, const char *name, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* The last value of a fact, or NULL. */
const char *catalog_fact(const struct catalog *catalog, const char *name);

/* Copies the property's text, which may be NULL. */
void catalog_add_property(struct catalog *catalog, struct catalog_property property);
void catalog_add_number(struct catalog *catalog, enum property_kind kind, uint64_t number);

/* The number of the last property of this kind, or 0. */
uint64_t catalog_number(const struct catalog *catalog, enum property_kind kind);

void catalog_free(struct catalog *catalog);

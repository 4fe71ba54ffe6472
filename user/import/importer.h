/* The state of one import, and the means to read the files of a uftrace recording. */
#pragma once

#include "user/import/ftrace_pages.h"
#include "user/import/tracepoints.h"
#include "user/spec/argument_spec.h"
#include "user/store/catalog.h"
#include "user/store/limits.h"
#include "user/store/values.h"

#define NO_NUMBER UINT32_MAX

/* What importer_spend() is given, beside the length of any names. */
#define ITEM_COST 64
#define FUNCTION_COST 160
#define OBJECT_COST 256 /* a task, a session or a module */

struct old_symbol {
	uint64_t address, size;
	char *name;
	char type;
	uint32_t function; /* in the catalog, or NO_NUMBER for data */
};

struct old_module {
	char *path;
	char *build_id;
	bool is_loaded, is_listed; /* its symbols; and its functions in the catalog */
	VEC(struct old_symbol) symbols;
	uint32_t number;
};

struct old_mapping {
	uint64_t start, end;
	uint64_t since; /* the time of a dlopen, whose end is unknown; else 0 */
	struct old_module *module;
};

/* One program image. */
struct session {
	uint64_t time, id;
	uint32_t process;
	char *program;
	struct session *earlier; /* of the same process */
	VEC(struct old_mapping) mappings;
	struct table functions; /* each number plus one, by address */
};

/* What is known of a function of the catalog. */
struct old_function {
	char *known[2]; /* the items of its arguments and of its result, from a .dbg file */
	argument_vec layouts[2];
	bool has_layouts, has_site, makes_process;
};

struct old_frame {
	uint32_t function, depth;
};

typedef VEC(struct old_frame) old_stack;

/* The stack of a task when it entered fork(). */
struct fork_point {
	uint64_t time;
	uint32_t process;
	old_stack frames;
};

struct perf_record {
	uint64_t time;
	enum event_kind kind;
	uint8_t manner;
	bool is_exec;
	uint32_t name; /* a text */
};

struct old_task {
	uint64_t start;
	uint32_t id, process, parent;
	VEC(struct perf_record) events; /* from perf */
	ftrace_event_vec ftrace_events;
};

struct enumerator {
	uint64_t value;
	char *name;
};

struct enumeration {
	char *name;
	VEC(struct enumerator) members;
};

struct importer {
	const char *folder, *symbol_folder;
	struct catalog catalog;
	uint64_t shortest; /* the -t that it was recorded with */
	uint64_t spent;
	const char *refusal; /* what it has that is past a limit; nothing more is read then */

	VEC(struct old_module *) modules;
	struct text_set module_paths;
	VEC(struct session *) sessions; /* in the order of time */
	struct table sessions_by_id, sessions_by_process; /* the latest of each */
	struct session no_session; /* for a process whose session is not listed */
	VEC(struct old_function) functions;
	VEC(struct old_task *) tasks;
	struct table tasks_by_id;
	VEC(struct fork_point) forks;
	struct table probe_names; /* texts plus one, by event id */

	bool has_kernel_files;
	struct tracepoints tracepoints; /* an FTRACE_OTHER has its place there as its value */
	VEC(struct old_symbol) kernel_symbols;
	struct table kernel_functions; /* each number plus one, by address */

	struct argument_spec asked[2], builtin[2]; /* for arguments and for results */
	struct argument_spec otherwise; /* with -a: a rule for every function */
	VEC(struct enumeration) enumerations;
	struct value_builder values;
};

typedef void old_line_taker(struct importer *importer, void *context, char *line);

void importer_refuse(struct importer *importer, const char *excess);

/*
 * Counts memory that is kept for the tables. Files refer to one another, so small ones could
 * ask for any amount. Returns false once the recording is refused.
 */
bool importer_spend(struct importer *importer, uint64_t bytes);

/* A file's bytes, or none; and each line of a text file, if there is such a file. */
struct scanner old_file_map(const char *folder, const char *name);
void old_file_unmap(struct scanner whole);
char *old_line_next(struct importer *importer, struct scanner *text); /* to be freed; or NULL */
void old_lines_each(struct importer *importer, struct scanner text, old_line_taker *take,
		    void *context);
bool old_file_each_line(struct importer *importer, const char *folder, const char *name,
			old_line_taker *take, void *context);

/* Adds those of `enum NAME { ... }` in a text. */
void enumerations_add(struct importer *importer, const char *definitions);

/* The session that a process is in, or NULL. *until gets the time when it leaves that. */
struct session *session_of(const struct importer *importer, uint32_t process, uint64_t time,
			   uint64_t *until);

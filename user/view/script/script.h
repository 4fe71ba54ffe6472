/* A user's script, in either language. A process can open only one in its life. */
#pragma once

#include "user/spec/pattern.h"
#include "user/spec/text_file.h"
#include "user/view/script/interpreter.h"

struct script_request {
	const char *path;
	char **words; /* what it gets as `cmds`, and then NULL */
	enum matching matching; /* of FUNCTION_LIST */
	bool is_recording;
};

struct script;

/* Fails if the file cannot be read, or this build cannot run it. Loads no interpreter. */
int script_check(const char *path);

/* Gives the rest of each comment line that begins with `uftrace-option:` to `take`. */
int script_each_option_line(const char *path, line_taker *take, void *context);

/* Runs the top level. The request must outlast the script, which needs closing in any case. */
int script_open(const struct script_request *request, struct script **script);

/* Calls uftrace_begin, with its context. */
void script_begin(struct script *script);

/* Whether it has the callback, and has not exited. */
bool script_has(const struct script *script, enum callback callback);
bool script_wants_lifecycle(const struct script *script);
bool script_has_exited(const struct script *script);
bool script_wants_function(struct script *script, const struct subject *function);

/* The first error of each callback is said at once on stderr. The script goes on after it. */
void script_call(struct script *script, enum callback callback, const field_vec *context);

/* As an interpreter's rest(). */
void script_rest(struct script *script, void (*wait)(void *context), void *context);

/* Frees it. Returns `status` if that is a failure, and otherwise fails if it had errors. */
int script_close(struct script *script, int status);

static inline struct field field_of_text(const char *key, const char *text)
{
	return (struct field){ key, FIELD_TEXT, strlen(text), text };
}

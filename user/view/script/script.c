#include "user/view/script/script.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/base/version.h"

#define OPTION_LABEL "uftrace-option:"
#define BLANKS " \t"

static const struct language {
	const char *extension, *comment, *name, *package;
	const struct interpreter *interpreter;
} languages[] = {
	{ ".py", "#", "Python", "libpython3-dev", &python_interpreter },
	{ ".lua", "--", "Lua", "libluajit-5.1-dev", &lua_interpreter },
};

struct script {
	const struct script_request *request;
	const struct interpreter *interpreter; /* NULL until it has been opened */
	pattern_vec functions;
	bool has[CALLBACKS], has_failed[CALLBACKS];
	bool has_exited;
	uint64_t errors;
	char *exit_error; /* if it exited with a failure */
};

static const struct language *language_of(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(languages); i++)
		if (!strcmp(strrchr(path, '.') ?: "", languages[i].extension))
			return &languages[i];
	return NULL;
}

/* The text ends with an added NUL, and needs freeing even after a failure. */
static int read_source(const char *path, char **text, size_t *size)
{
	const struct language *language = language_of(path);
	byte_vec bytes = { 0 };
	int fd, status;

	*text = NULL;
	if (!language)
		return fail(EINVAL, "cannot tell the language of '%s'; end its name in .py or .lua",
			    path);
	if (!language->interpreter->open)
		return fail(ENOTSUP, "this build runs no %s scripts; build uktrace with %s",
			    language->name, language->package);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return fail_errno("cannot read the script %s", path);
	status = file_read_rest(fd, &bytes);
	close(fd);
	*size = bytes.count;
	vec_push(&bytes, 0);
	*text = (char *)bytes.items;
	return status ? fail(-status, "cannot read the script %s: %s", path, strerror(-status)) : 0;
}

int script_check(const char *path)
{
	char *source;
	size_t size;
	int status = read_source(path, &source, &size);

	free(source);
	return status;
}

/* What follows `start` and any blanks around it, or NULL. */
static char *behind(char *line, const char *start)
{
	line = line ? line + strspn(line, BLANKS) : NULL;
	if (!line || !text_starts_with(line, start))
		return NULL;
	return line + strlen(start) + strspn(line + strlen(start), BLANKS);
}

int script_each_option_line(const char *path, line_taker *take, void *context)
{
	char *source;
	size_t size;
	int status = read_source(path, &source, &size);
	char *rest = source;

	for (size_t number = 1; !status && rest; number++) {
		char *line = behind(behind(strsep(&rest, "\n"), language_of(path)->comment),
				    OPTION_LABEL);
		char *place;

		if (!line)
			continue;
		line[strcspn(line, "\r")] = 0;
		place = text_format("%s:%zu", path, number);
		status = take(context, line, place);
		free(place);
	}
	free(source);
	return status;
}

/* A script's error may have several lines, and a notice has one. */
static enum outcome with_one_line(enum outcome outcome)
{
	char *text, *end;

	if (outcome != OUTCOME_ERROR && outcome != OUTCOME_GAVE_UP)
		return outcome;
	text = end = text_copy(failure());
	for (const char *at = text; *at; at++)
		if (*at != '\n' && *at != '\t')
			*end++ = *at;
		else if (end > text && end[-1] != ' ')
			*end++ = ' ';
	fail(EINVAL, "%.*s", (int)(end - text), text);
	free(text);
	return outcome;
}

static int learn_functions(struct script *script)
{
	const struct script_request *request = script->request;
	name_vec names = { 0 };
	int status = 0;

	if (!script->interpreter->list_functions(&names))
		status = fail(EINVAL, "it must be a list of strings");
	vec_each(name, &names) {
		if (!status)
			status = patterns_add_as(&script->functions, *name, false,
						 request->matching);
		free(*name);
	}
	vec_free(&names);
	return status ? fail(-status, "%s: " FUNCTION_LIST ": %s", request->path, failure()) : 0;
}

static void learn_callbacks(struct script *script)
{
	bool has_any = false;

	for (int i = 0; i < CALLBACKS; i++)
		has_any |= script->has[i] = script->interpreter->find(i);
	if (!has_any)
		notice("%s defines no callback, such as uftrace_entry", script->request->path);
}

int script_open(const struct script_request *request, struct script **opened)
{
	struct script *script = *opened = allocate(struct script);
	enum outcome outcome = OUTCOME_DONE;
	char *source;
	size_t size = 0;
	int status = read_source(request->path, &source, &size);

	script->request = request;
	if (!status) {
		script->interpreter = language_of(request->path)->interpreter;
		outcome = with_one_line(script->interpreter->open(request->path, source, size));
	}
	free(source);
	script->has_exited = status || outcome != OUTCOME_DONE;
	if (script->has_exited)
		return status ?: (outcome == OUTCOME_LEFT ? 0 : -EINVAL);
	learn_callbacks(script);
	return learn_functions(script);
}

void script_begin(struct script *script)
{
	field_vec context = { 0 };
	size_t list;

	vec_push(&context, { "record", FIELD_TRUTH, script->request->is_recording });
	vec_push(&context, field_of_text("version", UKTRACE_VERSION " ( uktrace )"));
	list = context.count;
	vec_push(&context, { "cmds", FIELD_LIST });
	for (char **word = script->request->words; *word; word++) {
		vec_push(&context, field_of_text(NULL, *word));
		context.items[list].number++;
	}
	script_call(script, CALLBACK_BEGIN, &context);
	vec_free(&context);
}

bool script_has(const struct script *script, enum callback callback)
{
	return script->has[callback] && !script->has_exited;
}

bool script_wants_lifecycle(const struct script *script)
{
	bool wants = script_has(script, CALLBACK_LIFECYCLE);

	for (int i = CALLBACK_PROCESS_BEGIN; i < CALLBACKS; i++)
		wants |= script_has(script, i);
	return wants;
}

bool script_has_exited(const struct script *script)
{
	return script->has_exited;
}

bool script_wants_function(struct script *script, const struct subject *function)
{
	return !script->functions.count || patterns_match(&script->functions, function);
}

void script_call(struct script *script, enum callback callback, const field_vec *context)
{
	bool is_first = !script->has_failed[callback];
	enum outcome outcome;

	if (!script_has(script, callback))
		return;
	outcome = with_one_line(script->interpreter->call(callback, context, is_first));
	script->has_exited = outcome >= OUTCOME_LEFT;
	if (outcome == OUTCOME_GAVE_UP)
		script->exit_error = text_copy(failure());
	if (outcome != OUTCOME_ERROR)
		return;
	if (is_first)
		notice("%s (in %s)", failure(), callback_names[callback]);
	script->has_failed[callback] = true;
	script->errors++;
}

void script_rest(struct script *script, void (*wait)(void *context), void *context)
{
	script->interpreter->rest(wait, context);
}

int script_close(struct script *script, int status)
{
	char *reason = text_copy(failure());
	bool is_written = !script->interpreter || script->interpreter->close();

	if (status)
		fail(-status, "%s", reason);
	else if (script->exit_error)
		status = fail(ECANCELED, "%s", script->exit_error);
	else if (script->errors)
		status = fail(EINVAL, "%s failed in %" PRIu64 " call%s", script->request->path,
			      script->errors, text_plural(script->errors));
	else if (!is_written)
		status = fail(EIO, "cannot write the output of %s", script->request->path);
	patterns_free(&script->functions);
	free(script->exit_error);
	free(script);
	free(reason);
	return status;
}

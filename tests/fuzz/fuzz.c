#include "tests/fuzz/fuzz.h"

#include <dirent.h>
#include <fcntl.h>
#include <sanitizer/common_interface_defs.h>
#include <sys/mman.h>
#include <unistd.h>

#include "user/base/file.h"
#include "user/base/text.h"
#include "user/cli/dispatch.h"
#include "user/cli/options/command_line.h"

static const char *const views[] = {
	"replay",
	"replay -f all --srcline --libname",
	"replay --sched --lifecycle --unwinds --event-full --kernel-full",
	"replay --flat",
	"replay --column-view --task-newline --no-merge --format=html",
	"replay --demangle=full --no-args --no-comment",
	"report -f all --srcline",
	"report --task",
	"report --waits",
	"report --format=json --avg-self",
	"report --format=csv -s self,call,func",
	"report --diff-policy=full,percent --diff",
	"report --samples",
	"graph -f all --srcline",
	"graph main",
	"graph --task",
	"graph --samples main",
	"explain",
	"explain main",
	"dump",
	"dump --chrome",
	"dump --flame-graph --sample-time=1us",
	"dump --flame-graph --samples",
	"dump --graphviz",
	"dump --mermaid",
	"dump --format=svg",
	"dump --format=svg --diff",
	"dump --format=perfetto",
	"dump --format=pprof",
	"dump --format=pprof --samples",
	"html",
	"html --samples",
	"info",
	"info --task",
	"info --symbols",
};

/* A view refuses those that do not apply to it. */
static const char *const filters[] = {
	"",
	"--net",
	"-F main -D 3 -N ^_",
	"-t 1us -Z 20 --no-libcall",
	"-C ^[a-l] -H ^[m-z] --no-sched",
	"-r 20us~3ms",
	"-T ^[a-f]@trace_off;^[g-l]@trace_on;^w@finish",
	"-T ^[a-l]@backtrace,depth=2,if:arg1>1;^[m-z]@time=1us,trace",
	"--kernel-only -K 2",
	"-L .c --no-sched-preempt --max-stack=5",
};

static char *folder;

static void remove_folder(void)
{
	fuzz_empty_folder();
	rmdir(folder);
}

int LLVMFuzzerInitialize(int *count __attribute__((unused)),
			 char ***arguments __attribute__((unused)))
{
	int output = memfd_create("output", 0);

	folder = text_format("%s/uktrace-fuzz.XXXXXX", getenv("TMPDIR") ?: "/tmp");
	FUZZ_CHECK(mkdtemp(folder) && !chdir(folder) && !atexit(remove_folder));
	FUZZ_CHECK(dup2(output, STDOUT_FILENO) == STDOUT_FILENO && !close(output));
	FUZZ_CHECK(!fcntl(STDOUT_FILENO, F_SETFL, O_APPEND));
	unsetenv("DEBUGINFOD_URLS");
	return 0;
}

/* The sanitizers keep a stderr of their own, where -close_fd_mask has silenced uktrace's. */
void fuzz_fail(const char *promise)
{
	__sanitizer_report_error_summary(text_format("ERROR: this does not hold: %s", promise));
	abort();
}

void fuzz_write(const char *name, const void *data, size_t size)
{
	int fd = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0700);

	FUZZ_CHECK(fd >= 0 && !file_write(fd, data, size) && !ftruncate(fd, size) && !close(fd));
}

void fuzz_empty_folder(void)
{
	DIR *entries = opendir(folder);

	FUZZ_CHECK(entries);
	for (const struct dirent *entry; (entry = readdir(entries));)
		unlinkat(dirfd(entries), entry->d_name, 0);
	closedir(entries);
	fflush(stdout);
	FUZZ_CHECK(!ftruncate(STDOUT_FILENO, 0));
}

int fuzz_command_parse(struct fuzz_command *command, const char *line)
{
	char *rest;

	*command = (struct fuzz_command){ text_format("uktrace %s", line) };
	for (char *word = strtok_r(command->text, " ", &rest); word;
	     word = strtok_r(NULL, " ", &rest))
		vec_push(&command->words, word);
	vec_push(&command->words, NULL);
	return options_parse(&command->options, command->words.count - 1, command->words.items);
}

void fuzz_command_free(struct fuzz_command *command)
{
	options_free(&command->options);
	vec_free(&command->words);
	free(command->text);
}

static bool output_has_escapes(void)
{
	byte_vec output = { 0 };
	bool found;

	FUZZ_CHECK(!lseek(STDOUT_FILENO, 0, SEEK_SET) && !file_read_rest(STDOUT_FILENO, &output));
	found = memchr(output.items, '\033', output.count);
	vec_free(&output);
	return found;
}

void fuzz_command_show(struct fuzz_command *command)
{
	struct options *options = &command->options;

	FUZZ_CHECK(!ftruncate(STDOUT_FILENO, 0));
	command_run(options);
	if (options->format != FORMAT_PERFETTO && options->format != FORMAT_PPROF &&
	    options->style.coloring != COLORING_ALWAYS)
		FUZZ_CHECK(!output_has_escapes());
}

void fuzz_show(const char *path, const uint8_t *data, size_t size)
{
	const char *view = views[fuzz_choice(data, size, 0, ARRAY_SIZE(views))];
	const char *filter = filters[fuzz_choice(data, size, 1, ARRAY_SIZE(filters))];
	bool compares = !strcmp(strrchr(view, ' ') ?: "", " --diff");
	char *line = text_format("%s %s %s -d %s", view, compares ? path : "", filter, path);
	struct fuzz_command command;

	if (!fuzz_command_parse(&command, line))
		fuzz_command_show(&command);
	else
		FUZZ_CHECK(*filter);
	fuzz_command_free(&command);
	free(line);
}

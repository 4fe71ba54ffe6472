#include "user/cli/commands/reading.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/cli/commands/run.h"
#include "user/import/import.h"
#include "user/model/trace_open.h"
#include "user/transport/destination.h"
#include "user/view/present.h"

#define UFTRACE_RECORDING "uftrace.data"
#define INPUT_NAME "the standard input"

int reading_prepare(struct options *options, const struct view *view, const char *fields,
		    unsigned formats)
{
	if (!(formats & FORMAT_BIT(options->format)))
		return fail(EINVAL,
			    "--format=%s does not apply to this view of %s; see `uktrace --help`",
			    format_names[options->format], options->command->name);
	if (filter_spec_actions(&options->filter) & RECORDING_ACTIONS &&
	    !options->command->runs_program)
		return fail(
			EINVAL,
			"the actions read= and recover act on a running program; give them to record");
	options->style.html = options->format == FORMAT_HTML;
	if (options->format == FORMAT_CSV || options->format == FORMAT_JSON)
		options->view.format = options->format == FORMAT_CSV ? TABLE_CSV : TABLE_JSON;
	return view->columns ? columns_parse(view->columns, fields, &options->view.columns) : 0;
}

static int open_trace(const struct options *options, int fd, const char *name, struct trace **trace)
{
	return (options->shows_samples ? trace_open_samples : trace_open)(fd, name, &options->query,
									  trace);
}

int reading_show(const struct options *options, const struct view *view, int fd, const char *name)
{
	struct trace *trace;
	int status = open_trace(options, fd, name, &trace);

	if (status)
		return status;
	if (options->command->bit == COMMAND_INFO) /* the others find damage as they read */
		reader_verify(trace->reader);
	status = view_present(view, trace, &options->view, &options->style,
			      options->command->runs_program);
	trace_free(trace);
	return status;
}

static int fail_to_open(const char *path, int code)
{
	return fail(code, "cannot open %s: %s; %s", path, strerror(code),
		    code == EACCES ? "only its owner and root may read a recording" :
				     "make a recording with `uktrace record`, or name one with -d");
}

static bool is_input(const char *path)
{
	return !strcmp(path, STANDARD_STREAM);
}

static bool is_folder(const char *path)
{
	struct stat file;

	return !is_input(path) && !stat(path, &file) && S_ISDIR(file.st_mode);
}

/* Copies stdin to `fd`. Stops early if it is no recording; the reader then reports that. */
static int copy_input(int fd)
{
	uint8_t buffer[64 << 10];
	uint32_t version;

	for (size_t copied = 0; copied < FILE_HEADER_SIZE || file_header_read(fd, &version);) {
		ssize_t size = TEMP_FAILURE_RETRY(read(STDIN_FILENO, buffer, sizeof(buffer)));
		int error;

		if (size <= 0)
			return size ? fail_errno("cannot read " INPUT_NAME) : 0;
		error = file_write(fd, buffer, size);
		if (error)
			return fail(-error,
				    "cannot keep " INPUT_NAME " in a temporary file: %s; "
				    "set TMPDIR to another place",
				    strerror(-error));
		copied += size;
	}
	return 0;
}

static int duplicate_fd(int fd)
{
	fd = fcntl(fd, F_DUPFD_CLOEXEC, 3);
	return fd < 0 ? fail_errno("cannot read " INPUT_NAME) : fd;
}

/* The reader seeks, so a pipe is first copied to a temporary file. */
static int open_input(void)
{
	struct destination *copy = NULL;
	struct stat file;
	int fd;

	if (isatty(STDIN_FILENO))
		return fail(EINVAL, "-d - would read the recording from a terminal; pipe one in");
	if (!fstat(STDIN_FILENO, &file) && S_ISREG(file.st_mode) &&
	    !lseek(STDIN_FILENO, 0, SEEK_CUR))
		return duplicate_fd(STDIN_FILENO);
	fd = destination_prepare(NULL, &copy);
	fd = fd ?: copy_input(destination_fd(copy));
	fd = fd ?: duplicate_fd(destination_fd(copy));
	destination_free(copy);
	return fd;
}

static const char *name_of(const char *path)
{
	return is_input(path) ? INPUT_NAME : path;
}

/* Returns a descriptor of the recording in our own format, or a negative errno. */
static int open_recording(const struct options *options, const char *path)
{
	int fd;

	if (is_folder(path))
		return import_uftrace(path, options->symbol_folder);
	if (options->symbol_folder)
		return fail(EINVAL,
			    "--with-syms is for a uftrace.data folder; %s holds its own symbols",
			    path);
	if (is_input(path))
		return open_input();
	/* Opening a FIFO would wait for a writer. */
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd < 0 ? fail_to_open(path, errno) : fd;
}

/* For a uftrace.data: reads its extern.dat, and splits calls at hidden waits as uftrace does. */
static int follow_uftrace(struct options *options, const char *folder)
{
	const struct filter_spec *filter = &options->filter;
	char *path = text_format("%s/extern.dat", folder);
	int status = filter->no_events || access(path, F_OK) ?
			     0 :
			     external_events_read(&options->view.external, path);

	options->view.hidden_waits_split =
		(filter->no_events || filter->no_schedule || filter->no_preemption) &&
		!filter->depth && !filter->never.count;
	free(path);
	return status;
}

static int show_with_other(struct options *options, const struct view *view, int fd,
			   const char *path)
{
	int other = open_recording(options, options->other_recording);
	int status;

	if (other < 0)
		return other;
	status =
		open_trace(options, other, name_of(options->other_recording), &options->view.other);
	if (!status) {
		status = reading_show(options, view, fd, name_of(path));
		trace_free(options->view.other);
	}
	close(other);
	return status;
}

static int show_recording(struct options *options, const struct view *view, const char *path)
{
	int fd = open_recording(options, path);
	int status;

	if (fd < 0)
		return fd;
	status = is_folder(path) ? follow_uftrace(options, path) : 0;
	if (!status && options->other_recording)
		status = show_with_other(options, view, fd, path);
	else if (!status)
		status = reading_show(options, view, fd, name_of(path));
	close(fd);
	return status;
}

int reading_run(struct options *options, const struct view *view, int status)
{
	bool has_only_old = access(DEFAULT_RECORDING, F_OK) && is_folder(UFTRACE_RECORDING);
	const char *path =
		options->recording ?: (has_only_old ? UFTRACE_RECORDING : DEFAULT_RECORDING);

	options->view.command = options->command->name;
	options->view.recording = is_input(path) ? NULL : options->recording ?: "";
	if (!status && is_input(path) && is_input(options->other_recording ?: ""))
		status = fail(EINVAL, "-d and --diff cannot both read " INPUT_NAME "; name a file");
	return command_conclude(status ?: show_recording(options, view, path), 0);
}

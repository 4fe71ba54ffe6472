#include "user/cli/reading.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/cli/commands.h"

int reading_show(const struct options *options, struct filter_spec *filter, const struct view *view,
		 int fd, const char *name)
{
	struct trace_query query = { filter, options->selection.demangling, options->net };
	column_set columns = 0;
	struct trace *trace;
	int status = view->columns ? columns_parse(view->columns, options->fields, &columns) : 0;

	if (status)
		return status;
	status = trace_open(fd, name, &query, &trace);
	if (status)
		return status;
	status =
		view_present(view, trace, columns, &options->style, options->command->runs_program);
	trace_free(trace);
	return status;
}

static int fail_to_open(const char *path, int code)
{
	return fail(code, "cannot open %s: %s; %s", path, strerror(code),
		    code == EACCES ? "only its owner and root may read a recording" :
				     "make a recording with `uktrace record`, or name one with -d");
}

int reading_run(struct options *options, const struct view *view)
{
	/* Opening a FIFO would wait for a writer. */
	int fd = open(options->recording, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	int status;

	if (fd < 0)
		return command_conclude(fail_to_open(options->recording, errno), 0);
	status = reading_show(options, &options->filter, view, fd, options->recording);
	close(fd);
	return command_conclude(status, 0);
}

#include "user/cli/recording.h"

#include <errno.h>
#include <sys/stat.h>

#include "user/base/error.h"
#include "user/cli/commands.h"
#include "user/record/record.h"

int recording_check(const struct options *options)
{
	if (options->selection.estimates_returns && (options->selection.results.patterns.count ||
						     options->selection.style != PROBES_PLANNED))
		return fail(
			EINVAL,
			"-e sees no returns, so it cannot go with -R or --probes; leave one out");
	if (filter_spec_actions(&options->filter) & DISPLAY_ACTIONS &&
	    !options->command->shows_trace)
		return fail(
			EINVAL,
			"the actions backtrace and color change how calls are shown; give them to replay");
	return 0;
}

static bool is_file(int fd)
{
	struct stat file;

	return !fstat(fd, &file) && S_ISREG(file.st_mode);
}

int recording_make(struct options *options, const char *path, struct destination **destination,
		   int *program_status)
{
	struct record_request request = { options->program, options->command_line,
					  &options->selection };
	bool wants_sources = options->view.shows_sources || options->filter.locations.count;
	int status = recording_check(options) ?: destination_prepare(path, &request.destination);

	request.fixes_addresses = options->fixes_addresses;
	request.prints_times = options->prints_times;
	*destination = request.destination;
	if (!status)
		status = record_program(&request, program_status);
	if (!status && path && wants_sources && is_file(destination_fd(request.destination)))
		status = details_store_sources(destination_fd(request.destination), path);
	return status;
}

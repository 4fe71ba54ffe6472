#include "user/view/script/script.h"

#include <errno.h>

#include "user/base/error.h"
#include "user/cli/commands/reading.h"
#include "user/cli/commands/recording.h"
#include "user/cli/commands/run.h"
#include "user/view/script_view.h"

static int open_script(const struct script_request *request, struct options *options)
{
	int status = script_open(request, &options->view.script);

	if (script_wants_lifecycle(options->view.script))
		options->query.topics |= 1U << TOPIC_LIFECYCLE;
	return status;
}

static int show_chosen(struct options *options, const struct script_request *request)
{
	int status = reading_prepare(options, &script_view, NULL, FORMAT_BIT(FORMAT_NORMAL));
	int exit_status;

	if (status)
		return command_conclude(status, 0);
	status = open_script(request, options);
	exit_status = status ? 0 : reading_run(options, &script_view, 0);
	return command_conclude(script_close(options->view.script, status), exit_status);
}

/* The interpreter is loaded only afterwards, so that the program inherits nothing from it. */
static int record_and_show(const struct options *options, const struct script_request *request)
{
	struct filter_spec unapplied = { .all_events = options->filter.all_events };
	struct options copy = *options;
	struct destination *destination = NULL;
	int status = script_check(request->path), program_status = -1;

	unapplied.kernel.shows_outside = options->filter.kernel.shows_outside;
	unapplied.kernel.hides_user = options->filter.kernel.hides_user;
	copy.script = NULL;
	copy.query.filter = &unapplied;
	if (!status)
		status = recording_make(&copy, options->recording ?: DEFAULT_RECORDING,
					&destination, &program_status);
	if (!status) {
		status = open_script(request, &copy);
		if (!status)
			status = reading_show(&copy, &script_view, destination_fd(destination),
					      "the recording");
		status = script_close(copy.view.script, status);
	}
	destination_free(destination);
	return command_conclude(status, program_status);
}

int script_run(struct options *options)
{
	struct script_request request = { options->script, options->program,
					  options->filter.matching };

	if (!options->script)
		return command_conclude(
			fail(EINVAL, "no script to run; name a .py or .lua file with -S"), 0);
	options->style.no_pager = true;
	return options->keeps_recording ? record_and_show(options, &request) :
					  show_chosen(options, &request);
}

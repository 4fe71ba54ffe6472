#include "user/cli/commands/recording.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/cli/commands/agent_request.h"
#include "user/cli/options/storage_options.h"
#include "user/observers/script_process.h"
#include "user/record/session/record.h"
#include "user/transport/protocol.h"

int recording_check(const struct options *options)
{
	if (options->selection.estimates_returns && (options->selection.results.patterns.count ||
						     options->selection.style != PROBES_PLANNED))
		return fail(
			EINVAL,
			"-e sees no returns, so it cannot go with -R or --probes; leave one out");
	if (filter_spec_actions(&options->filter) & ACTION_COLOR && !options->command->shows_trace)
		return fail(EINVAL,
			    "color= actions change how calls are shown; give them to replay");
	return storage_options_check(options);
}

static void do_nothing(int number __attribute__((unused)))
{
}

/*
 * A request for a snapshot must not end uktrace before or after it records. Unlike an ignored
 * signal, a handler is not inherited by the program.
 */
static void outlive_sigusr2(void)
{
	if (signal(SIGUSR2, do_nothing) == SIG_IGN)
		signal(SIGUSR2, SIG_IGN);
}

static int prepare_destination(const struct storage_spec *spec, const char *path,
			       struct destination **destination)
{
	return spec->host ? destination_connect(spec->host, spec->port ?: DEFAULT_PORT, path,
						destination) :
			    destination_prepare(path, destination);
}

static int start_script(struct options *options, struct script_process **process)
{
	struct script_job job = {
		{ options->script, options->program, options->filter.matching, true },
		{ options->selection.demangling, options->query.net, options->view.hides_values,
		  options->filter.all_events },
	};

	return script_process_start(&job, &options->observers, process);
}

int recording_make(struct options *options, const char *path, struct destination **destination,
		   int *program_status)
{
	struct record_request request = { options->program, options->command_line,
					  &options->selection };
	struct script_process *script = NULL;
	int status = recording_check(options) ?:
			     prepare_destination(&options->storage, path, &request.destination);

	if (options->storage.ring_size)
		outlive_sigusr2();
	request.storage = &options->storage;
	request.stores_sources =
		path && (options->view.shows_sources || options->filter.locations.count);
	request.duration = options->duration;
	request.fixes_addresses = options->fixes_addresses;
	request.prints_times = options->prints_times;
	request.tells_totals = options->command->bit == COMMAND_RECORD && isatty(STDERR_FILENO);
	if (options->filter.may_change) {
		agent_install(options);
		request.filter_change = &options->filter_change;
	}
	*destination = request.destination;
	if (!status && options->script)
		status = start_script(options, &script);
	request.observers = options->observers;
	if (!status)
		status = destination_conclude(*destination,
					      record_program(&request, program_status));
	return script_process_finish(script, status);
}

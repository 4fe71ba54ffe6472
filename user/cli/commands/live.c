#include <errno.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/file.h"
#include "user/cli/commands/reading.h"
#include "user/cli/commands/recording.h"
#include "user/cli/commands/run.h"
#include "user/cli/commands/samples.h"
#include "user/cli/commands/streaming.h"

/* A view and a shallow copy of the options, adjusted for it. */
struct prepared_view {
	struct options options;
	const struct view *view;
};

/* The recorder has applied the filters, so only the display options are left for reading. */
static struct filter_spec display_part(const struct filter_spec *spec)
{
	struct filter_spec part = { .all_events = spec->all_events };

	part.kernel.shows_outside = spec->kernel.shows_outside;
	part.kernel.hides_user = spec->kernel.hides_user;
	for (size_t i = 0; i < spec->triggers.count; i++) {
		struct trigger trigger = spec->triggers.items[i];

		trigger.actions &= DISPLAY_ACTIONS;
		if (!trigger.actions)
			continue;
		vec_push(&part.triggers, trigger);
		vec_push(&part.triggered, spec->triggered.items[i]);
		/* Keeps the reader quiet: the recorder has warned if it matches nothing. */
		vec_last(&part.triggered)->matched = true;
	}
	return part;
}

static int prepare(const struct options *options, struct filter_spec *filter,
		   struct prepared_view *replay, struct prepared_view *report)
{
	if (options->recording && !options->keeps_recording)
		return fail(EINVAL,
			    "live keeps no file for -d; add --record, or use the record command");
	if (!options->reports_too && (options->sort_keys || options->average))
		return fail(EINVAL,
			    "-s, --avg-total and --avg-self are for a report; add --report");
	if (options->reports_too && options->format)
		return fail(
			EINVAL,
			"--report prints two views, which one --format cannot hold; leave one out");
	replay->options = *options;
	replay->options.query.filter = filter;
	report->options = replay->options;
	report->options.fields = NULL;
	return replay_prepare(&replay->options, &replay->view) ?:
		       (options->reports_too ? report_prepare(&report->options, &report->view) : 0);
}

/* The filters were for the calls. */
static int prepare_profile(struct prepared_view *profile)
{
	static struct filter_spec no_filter;

	profile->options.query.filter = &no_filter;
	return profile->options.selection.events.sample_rate ?
		       samples_prepare_report(&profile->options, &profile->view) :
		       0;
}

/* An attached process may never end, so its graph is streamed if the options allow that. */
static int choose_streaming(const struct prepared_view *replay, bool *streams)
{
	const struct options *options = &replay->options;
	const char *obstacle = streaming_obstacle(options);
	bool attaches = target_spec_is_given(&options->selection.target);

	*streams = (options->streams || attaches) && !obstacle;
	if (obstacle && options->streams)
		return fail(EINVAL, "%s needs the whole recording; leave out it or --stream",
			    obstacle);
	if (obstacle && attaches)
		notice("%s needs the whole recording, so nothing is printed until the tracing ends",
		       obstacle);
	return 0;
}

/* Without --record the recording goes to /dev/null, so no file grows. */
static int record_streaming(struct options *options, const char *path,
			    const struct prepared_view *replay, struct destination **destination,
			    int *program_status)
{
	struct streaming *streaming = streaming_create(&replay->options, &options->observers);

	return streaming_finish(streaming, recording_make(options, path ?: "/dev/null", destination,
							  program_status));
}

/* A failure to write the heading is ignored: the view then fails too, and reports it. */
static int show(const struct prepared_view *prepared, int fd, const char *heading)
{
	file_write(STDOUT_FILENO, heading, strlen(heading));
	return reading_show(&prepared->options, prepared->view, fd, "the recording");
}

int live_run(struct options *options)
{
	struct filter_spec filter = display_part(&options->filter);
	const char *path =
		options->keeps_recording ? options->recording ?: DEFAULT_RECORDING : NULL;
	struct destination *destination = NULL;
	struct prepared_view replay = { 0 }, report = { 0 }, profile = { *options };
	bool has_graph = options->selection.engine != ENGINE_NONE ||
			 options->selection.events.tracepoints.count;
	bool streams = false;
	int program_status = -1;
	/* A mistake in -f must come out before the program has run. */
	int status = prepare(options, &filter, &replay, &report) ?:
			     prepare_profile(&profile)		 ?:
			     choose_streaming(&replay, &streams);

	/* Hints are given once, by the view that knows most about where the time went. */
	(profile.view ? &profile :
	 report.view  ? &report :
			&replay)
		->options.view.command = profile.view || report.view ? "report" : "live";
	if (!status && streams)
		status = record_streaming(options, path, &replay, &destination, &program_status);
	else if (!status)
		status = recording_make(options, path, &destination, &program_status);
	if (!status && report.view)
		status = show(&report, destination_fd(destination), "#\n# uktrace report\n#\n");
	if (!status && has_graph && !streams)
		status = show(&replay, destination_fd(destination),
			      report.view ? "\n#\n# uktrace replay\n#\n" : "");
	if (!status && profile.view)
		status = show(&profile, destination_fd(destination),
			      has_graph ? "\n#\n# uktrace report --samples\n#\n" : "");
	destination_free(destination);
	vec_free(&filter.triggers);
	vec_free(&filter.triggered);
	return command_conclude(status, program_status);
}

#include "user/cli/commands/samples.h"

#include <errno.h>

#include "user/base/error.h"
#include "user/cli/commands/reading.h"
#include "user/view/text/views.h"

static bool filters_calls(const struct filter_spec *filter)
{
	return filter->only.count || filter->never.count || filter->triggered.count ||
	       filter->locations.count || filter->depth || filter->deepest || filter->shortest ||
	       filter->smallest || filter->starts_off || filter->switched_by_signals;
}

int samples_check_recording(const struct options *options)
{
	const struct selection *selection = &options->selection;

	if (selection->engine != ENGINE_NONE)
		return 0;
	if (!selection->events.sample_rate && !selection->events.tracepoints.count)
		return fail(EINVAL,
			    "--engine=none would record nothing; add --sample, or -E with @kernel");
	if (selection->target.cgroup || selection->target.executable || selection->lifecycle_only)
		return fail(
			EINVAL,
			"--engine=none goes with a program or -p, not with --cgroup, --exe or --lifecycle-only");
	if (selection->events.probes.count)
		return fail(EINVAL,
			    "--engine=none sets no probes, not even for USDT; leave it out");
	if (filters_calls(&options->filter) || selection->functions.count ||
	    selection_wants_readings(selection) || selection->kernel.wanted ||
	    selection->estimates_returns || selection->nested_library_calls || selection->force ||
	    options->overhead_is_given || options->storage.slow_functions.count ||
	    selection->style != PROBES_PLANNED)
		return fail(
			EINVAL,
			"--engine=none traces no calls, so options about calls do not apply; leave it or them out");
	return 0;
}

static int check_reading(const struct options *options, bool is_dump)
{
	if (is_dump && options->format != FORMAT_FLAME_GRAPH)
		return fail(EINVAL, "dump shows --samples as stacks; add --flame-graph");
	if (options->command->runs_program)
		return 0;
	if (filters_calls(&options->filter) || options->filter.no_library_calls)
		return fail(EINVAL, "filters on calls do not apply to --samples; use --tid or -r");
	if (options->fields || options->sort_keys || options->average || options->by_task ||
	    options->by_wait || options->other_recording || options->query.net ||
	    options->view.shows_sources || options->view.sample || options->view.external.count)
		return fail(
			EINVAL,
			"--samples has one layout; leave out the options for columns, order and comparison");
	return 0;
}

int samples_prepare(struct options *options, const struct view **view)
{
	bool is_dump = options->command->bit == COMMAND_DUMP;
	unsigned formats = is_dump ?
				   FORMAT_BIT(FORMAT_FLAME_GRAPH) :
				   TEXT_FORMATS | FORMAT_BIT(FORMAT_CSV) | FORMAT_BIT(FORMAT_JSON);

	*view = is_dump ? &sample_stacks_view : &sample_report_view;
	options->query.topics |= 1U << TOPIC_SAMPLE;
	return check_reading(options, is_dump) ?: reading_prepare(options, *view, NULL, formats);
}

int samples_run(struct options *options)
{
	const struct view *view;
	int status = samples_prepare(options, &view);

	options->style.is_export = view == &sample_stacks_view;
	return reading_run(options, view, status);
}

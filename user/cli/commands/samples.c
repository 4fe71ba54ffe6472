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

#define FORMATS_OF_STACKS \
	(FORMAT_BIT(FORMAT_FLAME_GRAPH) | FORMAT_BIT(FORMAT_SVG) | FORMAT_BIT(FORMAT_PPROF))

/* Whether a filter goes by more than the stack: by a call's length, order, size or values. */
static bool needs_real_calls(const struct filter_spec *filter)
{
	return filter->shortest || filter->smallest || filter->starts_off ||
	       filter->no_library_calls || filter->kernel.hides_user ||
	       filter_spec_has_conditions(filter) ||
	       filter_spec_actions(filter) & ~(ACTION_FILTER | ACTION_NOTRACE | ACTION_HIDE |
					       ACTION_DEPTH | ACTION_CALLER);
}

int samples_check_reading(const struct options *options)
{
	bool is_report = options->command->bit == COMMAND_REPORT;

	if (options->command->bit == COMMAND_DUMP &&
	    !(FORMAT_BIT(options->format) & FORMATS_OF_STACKS))
		return fail(EINVAL, "dump shows --samples as stacks; "
				    "add --flame-graph, --format=svg or --format=pprof");
	if (needs_real_calls(&options->filter))
		return fail(EINVAL, "filters on a call's time, size or values do not apply to "
				    "--samples; use -F, -N, -H, -C, -D, --tid or -r");
	if (is_report &&
	    (options->fields || options->sort_keys || options->average || options->by_task ||
	     options->by_wait || options->other_recording || options->view.shows_sources))
		return fail(EINVAL, "report --samples has one layout; "
				    "leave out the options for columns, order and comparison");
	if (options->by_task || options->query.net || options->view.sample)
		return fail(EINVAL, "--task, --net and --sample-time are about calls; "
				    "leave them or --samples out");
	return 0;
}

int samples_prepare_report(struct options *options, const struct view **view)
{
	*view = &sample_report_view;
	options->shows_samples = true;
	return reading_prepare(options, *view, NULL,
			       TEXT_FORMATS | FORMAT_BIT(FORMAT_CSV) | FORMAT_BIT(FORMAT_JSON));
}

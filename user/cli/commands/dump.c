#include <errno.h>

#include "user/base/error.h"
#include "user/cli/commands/reading.h"
#include "user/cli/commands/run.h"
#include "user/view/export/exports.h"
#include "user/view/text/views.h"

static const struct view *const views[] = {
	[FORMAT_CHROME] = &chrome_view,	    [FORMAT_FLAME_GRAPH] = &flame_view,
	[FORMAT_GRAPHVIZ] = &graphviz_view, [FORMAT_MERMAID] = &mermaid_view,
	[FORMAT_SVG] = &svg_view,	    [FORMAT_PERFETTO] = &perfetto_view,
	[FORMAT_PPROF] = &pprof_view,
};

#define BINARY_FORMATS (FORMAT_BIT(FORMAT_PERFETTO) | FORMAT_BIT(FORMAT_PPROF))
#define FORMATS_OF_DURATIONS \
	(FORMAT_BIT(FORMAT_FLAME_GRAPH) | FORMAT_BIT(FORMAT_SVG) | FORMAT_BIT(FORMAT_PPROF))

static int check_combination(const struct options *options)
{
	if (options->view.sample && options->format != FORMAT_FLAME_GRAPH)
		return fail(EINVAL, "--sample-time is for a flame graph; add --flame-graph");
	if (options->query.net && !(FORMAT_BIT(options->format) & FORMATS_OF_DURATIONS))
		return fail(
			EINVAL,
			"dump has durations for --net only in a flame graph or a profile; leave it out");
	if (options->other_recording && options->format != FORMAT_SVG)
		return fail(EINVAL, "dump shows --diff only as a picture; add --format=svg");
	if (options->view.external.count && views[options->format])
		return fail(EINVAL, "--format=%s has no place for --extern; leave one out",
			    format_names[options->format]);
	return 0;
}

int dump_run(struct options *options)
{
	const struct view *view = views[options->format] ?: &raw_view;
	unsigned formats = ~(FORMAT_BIT(FORMAT_CSV) | FORMAT_BIT(FORMAT_JSON));

	if (options->shows_samples && view == &flame_view)
		view = &sample_stacks_view;
	options->style.is_export = view != &raw_view;
	options->style.refuses_terminal = FORMAT_BIT(options->format) & BINARY_FORMATS;
	return reading_run(options, view,
			   check_combination(options) ?:
				   reading_prepare(options, view, NULL, formats));
}

#include "user/cli/commands/reading.h"
#include "user/cli/commands/run.h"
#include "user/view/text/views.h"

int explain_run(struct options *options)
{
	pattern_vec patterns = { 0 };
	int status = options->view.focus ? patterns_add(&patterns, options->view.focus, false) : 0;

	options->view.explained = patterns.items;
	status = reading_run(options, &explain_view, status);
	patterns_free(&patterns);
	return status;
}

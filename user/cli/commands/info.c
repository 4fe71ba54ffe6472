#include <errno.h>

#include "user/base/error.h"
#include "user/cli/commands/reading.h"
#include "user/cli/commands/run.h"
#include "user/view/text/views.h"

int info_run(struct options *options)
{
	if (options->by_task && options->symbols)
		return command_conclude(
			fail(EINVAL, "--task and --symbols exclude each other; give one"), 0);
	if (options->by_task)
		return reading_run(options, &task_info_view, 0);
	return reading_run(options, options->symbols ? &symbols_view : &info_view, 0);
}

#include "user/view/text/top.h"

#include "user/base/clock.h"
#include "user/cli/commands/recording.h"
#include "user/cli/commands/run.h"

int top_run(struct options *options)
{
	struct top_request request = { .interval = options->interval ?: SECOND,
				       .demangling = options->selection.demangling };
	struct destination *destination = NULL;
	int program_status = -1, written;
	int status = columns_parse(top_columns, options->fields, &request.columns) ?:
			     row_order_parse(top_columns, "func", "total-",
					     options->sort_keys ?: "self,total", &request.order);
	struct top *top;

	if (status)
		return command_conclude(status, 0);
	top = top_create(&request);
	vec_push(&options->observers, { top, top_begin, top_put, top_tick, top_end });
	status = recording_make(options, "/dev/null", &destination, &program_status);
	destination_free(destination);
	written = top_finish(top);
	return command_conclude(status ?: written, program_status);
}

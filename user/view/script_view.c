#include "user/view/script_view.h"

#include "user/model/merge.h"
#include "user/view/script/feed.h"

static void show(struct trace *trace, const struct view_request *request,
		 struct output *output __attribute__((unused)), struct findings *findings)
{
	struct feed *feed =
		feed_create(request->script, trace->catalog,
			    (struct feed_style){ trace->names.demangling, trace->net,
						 request->hides_values, trace->all_events });
	struct merge *merge = merge_create(trace);
	const struct event *events;
	uint32_t task;

	script_begin(request->script);
	for (size_t count;
	     !script_has_exited(request->script) && (count = merge_next(merge, &events, &task));)
		for (size_t i = 0; i < count; i++)
			feed_put(feed, task, &events[i]);
	script_call(request->script, CALLBACK_END, NULL);
	findings->hides_marks = true;
	merge_free(merge);
	feed_free(feed);
}

const struct view script_view = { NULL, show };

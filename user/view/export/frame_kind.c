#include "user/view/export/frame_kind.h"

#include "user/base/text.h"

const char *const frame_kind_names[FRAME_KINDS] = {
	"user", "library", "kernel", "waiting", "pre-empted", "event",
};

enum frame_kind frame_kind_of(const struct trace *trace, uint32_t function)
{
	const struct catalog_function *entry = &trace->catalog->functions.items[function];
	const char *path = trace->catalog->modules.items[entry->module].path;

	if (trace_is_wait(trace, function))
		return function == trace->first_wait + 1 ? FRAME_PREEMPTED : FRAME_WAITING;
	if (entry->in_kernel || !strcmp(path, KERNEL_MODULE))
		return FRAME_KERNEL;
	if (entry->library_call || text_names_library(path))
		return FRAME_LIBRARY;
	return FRAME_USER;
}

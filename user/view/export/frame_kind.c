#include "user/view/export/frame_kind.h"

#include "user/base/text.h"

const char *const frame_kind_names[FRAME_KINDS] = {
	"user", "library", "kernel", "waiting", "pre-empted", "event",
};

static bool is_library(const char *path)
{
	const char *suffix = strstr(text_file_name(path), ".so");

	return suffix && (!suffix[3] || suffix[3] == '.');
}

enum frame_kind frame_kind_of(const struct trace *trace, uint32_t function)
{
	const struct catalog_function *entry = &trace->catalog->functions.items[function];

	if (trace_is_wait(trace, function))
		return function == trace->first_wait + 1 ? FRAME_PREEMPTED : FRAME_WAITING;
	if (entry->in_kernel)
		return FRAME_KERNEL;
	if (entry->library_call || is_library(trace->catalog->modules.items[entry->module].path))
		return FRAME_LIBRARY;
	return FRAME_USER;
}

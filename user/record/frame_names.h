/* Names a place in a traced process's code, as a backtrace shows it. */
#pragma once

#include "user/record/tasks/process.h"
#include "user/store/event_values/backtraces.h"

/* With `follows_call`, the address is named after the call before it. The texts are the binary's.
 */
struct backtrace_frame frame_names_find(const struct process *process, uint64_t address,
					bool follows_call);

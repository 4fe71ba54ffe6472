#include "mcount-compat/runtime.h"

__thread struct thread thread = { .permit = NO_PERMIT };
struct process process;
struct session *session, *pool;
bool is_filtered;
int (*system_clock)(int clock, void *time);
size_t task_id_offset;
uint64_t page_size, signal_frame_size;

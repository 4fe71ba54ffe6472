#include "mcount-compat/runtime.h"

#if !INJECTED
__thread struct thread_state thread = { .permit = NO_PERMIT };
#endif
struct process process;
struct session *session, *pool;
uint32_t session_number;
bool is_attached, leaves_children, is_filtered;
int (*system_clock)(int clock, void *time);
size_t task_id_offset;
uint64_t page_size, signal_frame_size;

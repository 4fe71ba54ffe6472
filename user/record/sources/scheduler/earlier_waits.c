#include "user/record/sources/scheduler/earlier_waits.h"

#include "user/record/host/memory_map.h"
#include "user/record/sources/syscalls/syscalls.h"

bool earlier_waits_translate(struct kernel_activity *kernel, const struct task *task,
			     struct task_activity *activity, const struct snapshot_record *snapshot,
			     uint64_t time, struct side_event *side)
{
	struct leaving_record record = { { { RECORD_LEAVING, task->id, time },
					   .number = snapshot->number },
					 .cpu = UNKNOWN_CPU,
					 .state = snapshot->state,
					 .argument = snapshot->argument };

	if (record.state != LEFT_RUNNABLE && syscall_takes_futex(snapshot->number))
		memory_map_peek(task->visible_id, snapshot->argument, record.futex_words,
				sizeof(record.futex_words));
	kernel_activity_note_file(kernel, activity, &snapshot->file, time);
	return kernel_activity_translate(kernel, task->track.space, activity, &record.activity,
					 offsetof(struct leaving_record, stack), side);
}

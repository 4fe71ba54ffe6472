/* For attaching: finds the tasks that are to be traced, and where in their code they are. */
#include "bpf/activity.bpf.h"
#include "bpf/snapshot.bpf.h"
#include "bpf/tasks.bpf.h"
#include "bpf/wait_stash.bpf.h"

SEC("iter/task")
int adopt_task(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (task && !find_traced(task->pid) && is_target(task))
		adopt(task, false);
	return 0;
}

/* The member's size differs between kernels. */
static __always_inline bool is_running(struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
}

static __always_inline __u64 switches_of(struct task_struct *task)
{
	return BPF_CORE_READ(task, nvcsw) + BPF_CORE_READ(task, nivcsw);
}

/* The recorder begins the wait at the snapshot, so its end must be reported however soon. */
static __always_inline void adopt_wait(struct traced_task *own, struct task_struct *task,
				       struct snapshot_record *record)
{
	__u64 left = own->left ?: record->head.time;

	if (!own->left)
		stash_wait(own, task, record->state, true);
	own->wait.reported = left;
	own->left = left;
	describe_awaited_file(&record->file, &own->wait);
}

/* A task's saved registers hold only while it is off the processor. */
SEC("iter.s/task")
int snapshot_sleeper(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct traced_task *own = task ? find_traced(task->pid) : NULL;
	struct snapshot_record *record;
	__u64 switches;

	if (!own)
		return 0;
	switches = switches_of(task);
	record = is_running(task) ? NULL : begin_snapshot(task);
	if (!record)
		return 0;
	record->is_away = true;
	record->state = state_of(task, false, BPF_CORE_READ(task, __state));
	record->number = current_call(task);
	record->argument = registers_call_argument(user_registers(task), 0);
	adopt_wait(own, task, record);
	for (__u64 at = 0; at < SNAPSHOT_BYTES; at += PAGE_BYTES) {
		if (bpf_copy_from_user_task(record->stack + at, PAGE_BYTES,
					    (void *)record->address + at, task, 0) &&
		    at)
			break;
		record->size = at + PAGE_BYTES;
	}
	if (is_running(task) || switches_of(task) != switches)
		bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
	else
		send_snapshot(record);
	return 0;
}

/* For a task that runs on and on, and meets no probe. */
SEC("raw_tp/hrtimer_expire_entry")
int on_tick(void *context __attribute__((unused)))
{
	if (state.awaited_snapshots && find_current())
		take_snapshot();
	return 0;
}

SEC("raw_tp/cgroup_attach_task")
int on_migration(void *context __attribute__((unused)))
{
	struct record record = record_now(RECORD_MIGRATION);

	bpf_ringbuf_output(&ring, &record, sizeof(record), BPF_RB_FORCE_WAKEUP);
	return 0;
}

/* Run by the recorder itself, with one of its descriptors: that file is the target. */
SEC("raw_tp")
int target_file(__u64 *arguments)
{
	struct file *file = file_of((void *)bpf_get_current_task(), arguments[0]);

	state.target = (__u64)BPF_CORE_READ(file, f_inode);
	return !state.target;
}

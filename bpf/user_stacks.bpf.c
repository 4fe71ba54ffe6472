/*
 * Copies the user stacks of running processes: at the ticks of each processor's clock, and where a
 * reported sleep ends. Unlike a perf event for each task, this adds nothing to a context switch.
 */
#include "bpf/short_waits.bpf.h"

#define RED_ZONE 128

/*
 * How much there is above `start`. The first thread's stack ends at argc, another's at its
 * storage.
 */
static __always_inline __u64 stack_extent(struct task_struct *task, __u64 start)
{
	__u64 to_arguments = BPF_CORE_READ(task, mm, start_stack) - start;
	__u64 to_storage = thread_pointer(task) - start;

	if (to_arguments < LARGEST_USER_STACK)
		return to_arguments + 1;
	return to_storage < LARGEST_USER_STACK ? to_storage : LARGEST_USER_STACK;
}

struct request {
	struct task_struct *task;
	__u64 start, size, sleep;
	bool in_kernel;
};

/* `room` must be a constant. A page that has never been touched reads as zeroes. */
static __always_inline bool send_within(const struct request *request, __u64 room)
{
	struct user_stack_record *record = bpf_ringbuf_reserve(&ring, sizeof(*record) + room, 0);
	__u64 at = 0;

	if (!record)
		return false;
	record->head = record_now(RECORD_USER_STACK);
	record->address = request->start;
	record->sleep = request->sleep;
	record->period = request->sleep ? 0 : state.sample_period;
	record->in_kernel = request->in_kernel;
	bpf_probe_read_kernel(record->registers, sizeof(struct pt_regs),
			      user_registers(request->task));
	for (; at < room && at < request->size; at += PAGE_BYTES)
		if (bpf_probe_read_user(record->bytes + at, PAGE_BYTES,
					(void *)request->start + at) &&
		    at && request->size == LARGEST_USER_STACK)
			break;
	record->size = at;
	bpf_ringbuf_submit(record, wake_flag(ring_fill(), sizeof(*record) + room + 8));
	return true;
}

/* Stacks leave half of the ring to the other records. */
static __always_inline bool send_user_stack(__u64 sleep, bool in_kernel)
{
	struct request request = { bpf_get_current_task_btf(), .sleep = sleep, in_kernel };

	if (request.task->flags & PF_EXITING ||
	    BPF_CORE_READ_BITFIELD_PROBED(request.task, in_execve))
		return true;
	if (ring_fill() > state.ring_bytes / 2)
		return false;
	request.start = (registers_sp(user_registers(request.task)) - RED_ZONE) & -PAGE_BYTES;
	request.size = stack_extent(request.task, request.start);
	if (request.size <= LARGEST_USER_STACK / 8)
		return send_within(&request, LARGEST_USER_STACK / 8);
	if (request.size <= LARGEST_USER_STACK / 4)
		return send_within(&request, LARGEST_USER_STACK / 4);
	if (request.size <= LARGEST_USER_STACK / 2)
		return send_within(&request, LARGEST_USER_STACK / 2);
	return send_within(&request, LARGEST_USER_STACK);
}

/* A task whose return to the processor is still to be reported can have no other record yet. */
SEC("perf_event")
int on_clock(struct pt_regs *interrupted)
{
	struct traced_task *own = find_current();

	if (!own || own->left)
		return 0;
	send_short_waits(own);
	if (!report_loss(own) || !send_user_stack(0, (long)registers_ip(interrupted) < 0))
		__sync_fetch_and_add(&state.lost_samples, 1);
	return 0;
}

/* For the running task, whose stack is still as it was when it went to sleep. */
__noinline int send_stack_of_sleep(__u64 sleep)
{
	return send_user_stack(sleep, true);
}

struct sleeper sleeper;

/* Run by the recorder itself, with a task's id. Fails unless that is in a sleep with no stack. */
SEC("raw_tp")
int describe_sleeper(__u64 *arguments)
{
	struct traced_task *own = find_traced(arguments[0]);

	if (!own || !own->left || own->left != own->stackless_sleep)
		return 1;
	sleeper.sleep = own->left;
	return bpf_probe_read_kernel(sleeper.registers, sizeof(struct pt_regs),
				     (void *)own->registers) != 0;
}

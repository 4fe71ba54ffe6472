/* Reports when the traced tasks leave and get a processor, and who wakes them. */
#include "bpf/activity.bpf.h"
#include "bpf/snapshot.bpf.h"

/* Nanoseconds of a wait that is worth a stack even with WAITS_BRIEF. */
#define LONG_WAIT 1000000

static __always_inline void identify(struct party_record *party, struct task_struct *task)
{
	if (!task->pid)
		party->kind = SEEN_IDLE;
	else if ((__u32)task->tgid == state.recorder)
		party->kind = SEEN_RECORDER;
	else
		party->kind = task->flags & PF_KTHREAD ? SEEN_KERNEL_THREAD : SEEN_TASK;
}

static __always_inline void name_party(struct party_record *party, struct task_struct *task)
{
	party->id = visible_id(task);
	BPF_CORE_READ_STR_INTO(&party->name, task, comm);
}

static __always_inline void describe_rival(struct party_record *party, struct task_struct *task,
					   bool is_traced)
{
	identify(party, task);
	if (is_traced)
		name_party(party, task);
}

static __always_inline void describe_file(struct leaving_record *record, struct task_struct *task,
					  __u32 descriptor)
{
	struct file *file = file_of(task, descriptor);

	if (!file)
		return;
	record->file_mode = BPF_CORE_READ(file, f_inode, i_mode);
	record->argument = BPF_CORE_READ(file, f_inode, i_ino);
	bpf_probe_read_kernel_str(record->file_name, sizeof(record->file_name),
				  BPF_CORE_READ(file, f_path.dentry, d_name.name));
}

static __always_inline __u64 read_kernel_stack(void *context, __u64 *frames)
{
	__u64 size = bpf_get_stack(context, frames, KERNEL_FRAMES * sizeof(*frames), 0);

	if (size > KERNEL_FRAMES * sizeof(*frames))
		return 0;
	barrier_var(size); /* or older verifiers would see only a copy of it checked */
	return size;
}

static __always_inline void report_leaving(__u64 *arguments, struct traced_task *own, bool rival)
{
	struct task_struct *task = (void *)arguments[1];
	struct leaving_record record;
	__u64 size = 0;

	__builtin_memset(&record, 0, offsetof(struct leaving_record, stack));
	begin_activity(&record.activity, RECORD_LEAVING, own);
	locate_activity(&record.activity, task);
	record.cpu = bpf_get_smp_processor_id();
	record.state = own->is_spinning ? LEFT_HELD : state_of(task, arguments[0], arguments[3]);
	if (record.state == LEFT_RUNNABLE) {
		describe_rival(&record.rival, (void *)arguments[2], rival);
	} else if (record.state != LEFT_HELD) {
		record.argument = registers_call_argument(user_registers(task), 0);
		if (call_traits(record.activity.number) & CALL_TAKES_DESCRIPTOR)
			describe_file(&record, task, record.argument);
		else if (call_traits(record.activity.number) & CALL_TAKES_FUTEX)
			bpf_probe_read_user(record.futex_words, sizeof(record.futex_words),
					    (void *)record.argument);
		if (state.wait_detail == WAITS_WHOLE)
			size = read_kernel_stack(arguments, record.stack);
	}
	own->left = record.activity.head.time;
	own->registers = (__u64)user_registers(task);
	own->stackless_sleep =
		record.state == LEFT_ASLEEP || record.state == LEFT_UNINTERRUPTIBLE ? own->left : 0;
	send_activity(&record.activity, offsetof(struct leaving_record, stack) + size, own);
}

static __always_inline __u64 pending_signals(struct task_struct *task)
{
	return (task->pending.signal.sig[0] | task->signal->shared_pending.signal.sig[0]) &
	       ~task->blocked.sig[0];
}

static __always_inline void report_return(struct task_struct *task, struct traced_task *own,
					  struct task_struct *rival, bool is_traced)
{
	struct returning_record record;

	__builtin_memset(&record, 0, sizeof(record));
	begin_activity(&record.activity, RECORD_RETURNING, own);
	record.activity.head.task = own->id;
	record.cpu = bpf_get_smp_processor_id();
	record.has_signal = pending_signals(task) != 0;
	if (rival)
		describe_rival(&record.rival, rival, is_traced);
	own->left = 0;
	send_activity(&record.activity, sizeof(record), own);
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
	struct traced_task *leaving = find_traced(((struct task_struct *)arguments[1])->pid);
	struct traced_task *coming = find_traced(((struct task_struct *)arguments[2])->pid);

	if (leaving)
		offer_snapshot();
	if (leaving && state.wait_detail < WAITS_NONE)
		report_leaving(arguments, leaving, coming);
	if (coming && (state.wait_detail < WAITS_NONE || coming->left))
		report_return((void *)arguments[2], coming, (void *)arguments[1], leaving);
	return 0;
}

/*
 * Some kernels report nothing while certain tasks run, not even the switch from one of those. This
 * tracepoint, which old kernels lack, runs in the task that has got the processor.
 */
SEC("raw_tp/sched_exit_tp")
int on_switch_end(void *context __attribute__((unused)))
{
	struct traced_task *own = find_current();

	if (own && own->left)
		report_return(bpf_get_current_task_btf(), own, NULL, false);
	return 0;
}

/*
 * An interrupt of a system call runs on another stack, and so does a softirq. Where this does not
 * hold, the kernel's stack must tell who is at work, which is far dearer.
 */
static __always_inline bool is_own_work(void *context, struct task_struct *task)
{
	__u64 here, pointer = (__u64)context;

	bpf_probe_read_kernel(&here, sizeof(here), &pointer); /* as a number, for the verifier */
	return !(task->flags & PF_KTHREAD) && task->pid && current_call(task) != NO_CALL &&
	       here - (__u64)BPF_CORE_READ(task, stack) < KERNEL_STACK_BYTES;
}

/* This tracepoint runs in the waker, whereas sched_wakeup may run on the sleeper's processor. */
SEC("tp_btf/sched_waking")
int on_waking(__u64 *arguments)
{
	struct task_struct *sleeper = (void *)arguments[0], *waker = bpf_get_current_task_btf();
	struct traced_task *own = find_traced(sleeper->pid);
	struct waking_record record;
	__u64 size = 0;

	if (!own || state.wait_detail == WAITS_NONE)
		return 0;
	__builtin_memset(&record, 0, offsetof(struct waking_record, stack));
	begin_activity(&record.activity, RECORD_WAKING, own);
	record.activity.head.task = sleeper->pid;
	identify(&record.waker, waker);
	name_party(&record.waker, waker);
	record.is_own_work = is_own_work(arguments, waker);
	record.signals = pending_signals(sleeper);
	if (!record.is_own_work &&
	    (state.wait_detail == WAITS_WHOLE ||
	     (own->left && record.activity.head.time - own->left > LONG_WAIT)))
		size = read_kernel_stack(arguments, record.stack);
	send_activity(&record.activity, offsetof(struct waking_record, stack) + size, own);
	return 0;
}

/* A new task is queued until its first turn. */
SEC("tp_btf/sched_wakeup_new")
int on_first_waking(__u64 *arguments)
{
	struct traced_task *own = find_traced(((struct task_struct *)arguments[0])->pid);
	struct leaving_record record;

	if (!own || state.wait_detail == WAITS_NONE)
		return 0;
	__builtin_memset(&record, 0, offsetof(struct leaving_record, stack));
	begin_activity(&record.activity, RECORD_LEAVING, own);
	record.activity.head.task = own->id;
	record.activity.number = NO_CALL;
	record.cpu = bpf_get_smp_processor_id();
	own->left = record.activity.head.time;
	send_activity(&record.activity, offsetof(struct leaving_record, stack), own);
	return 0;
}

char kernel_symbol[SYMBOL_BYTES];

/* Run by the recorder itself. Reading /proc/kallsyms takes long, and may be forbidden. */
SEC("raw_tp")
int name_address(__u64 *arguments)
{
	static const char format[] = "%ps";
	__u64 address = arguments[0];

	return bpf_snprintf(kernel_symbol, sizeof(kernel_symbol), format, &address,
			    sizeof(address)) <= 0;
}

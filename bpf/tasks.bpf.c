/* Follows the traced tasks from birth to death, and reports where they are interrupted. */
#include "bpf/tasks.bpf.h"
#include "bpf/new_tasks.bpf.h"
#include "bpf/short_waits.bpf.h"
#include "bpf/stack_copies.bpf.h"

static __always_inline void send_or_release(struct task_record *record)
{
	struct parking_request release = { .visible_id = record->visible_id,
					   .kind = PARK_NO_LONGER };

	if (!send(record) && record->held)
		send_parking_request(&release);
}

SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *arguments)
{
	struct task_struct *parent = (void *)arguments[0], *child = (void *)arguments[1];
	struct traced_task *own = find_current();
	struct task_record record;

	if (state.launching && current_task() == state.recorder) {
		state.launching = 0;
		state.program = child->pid;
	} else if (!own) {
		if (is_target(child))
			adopt(child, false);
		return 0;
	} else if (state.leaves_children && child->tgid != parent->tgid) {
		if (child->mm != parent->mm) /* it has its own copy of the breakpoints */
			__sync_fetch_and_add(&state.left_children, 1);
		return 0;
	}
	send_short_waits(own);
	report_loss(own);
	follow(child);
	record = describe(RECORD_FORK, child);
	record.other = child->pid;
	record.same_stack =
		registers_sp(user_registers(child)) == registers_sp(user_registers(parent));
	record.held = own && hold_new_task(own, child);
	send_or_release(&record);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	__u32 before = arguments[1];
	struct traced_task *own = find_traced(before);
	struct task_record record;

	if (!own) {
		if (is_target(task))
			adopt(task, state.target_kind == TARGET_EXECUTABLE);
		return 0;
	}
	send_short_waits(own);
	record = describe(RECORD_EXEC, task);
	record.other = before;
	record.leaves = state.target_kind == TARGET_EXECUTABLE && !is_target(task);
	record.held = hold_new_task(own, task);
	report_loss(own);
	if (record.leaves) {
		forget(before);
	} else if (before != record.head.task) { /* a thread took over its leader's id */
		follow(task);
		forget(before);
	}
	send_or_release(&record);
	return 0;
}

static __always_inline bool leaves_alone(struct task_struct *task)
{
	return !(task->flags & PF_SIGNALED) &&
	       !(BPF_CORE_READ(task, signal, flags) & SIGNAL_GROUP_EXIT);
}

SEC("tp_btf/sched_process_exit")
int on_exit(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct traced_task *own = find_current();
	struct task_record record;

	if (!own)
		return 0;
	send_short_waits(own);
	report_loss(own);
	record = describe(RECORD_EXIT, task);
	record.other = task->exit_code;
	record.sp = registers_sp(user_registers(task));
	record.status = task->signal->flags & SIGNAL_GROUP_EXIT ? task->signal->group_exit_code :
								  task->exit_code;
	record.alone = leaves_alone(task);
	send(&record);
	forget(record.head.task);
	return 0;
}

SEC("tp_btf/task_rename")
int on_rename(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct traced_task *own = find_current();
	struct task_record record;

	if (!own)
		return 0;
	send_short_waits(own);
	record = describe(RECORD_RENAME, task);
	record.other = task->pid;
	record.by_exec = BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
	bpf_probe_read_kernel_str(record.comm, sizeof(record.comm), (void *)arguments[1]);
	send(&record);
	return 0;
}

static __always_inline struct position_record *begin_position(__u32 kind, struct pt_regs *regs)
{
	struct position_record *record = bpf_ringbuf_reserve(&ring, sizeof(*record), 0);
	__u64 sp = registers_sp(regs), first = PAGE_BYTES - (sp & (PAGE_BYTES - 1));

	if (!record)
		return NULL;
	__builtin_memset(record, 0, sizeof(*record));
	record->head = record_now(kind);
	record->ip = registers_ip(regs);
	record->sp = sp;
	record->link = link_of(regs);
	if (bpf_probe_read_user(record->words, sizeof(record->words), (void *)sp) &&
	    first < sizeof(record->words)) {
		/* A page is missing: past the stack's top, or where it has yet to grow. */
		bpf_probe_read_user(record->words, first, (void *)sp);
		for (__u64 i = POSITION_WORDS - 1; i && i * sizeof(__u64) >= first; i--)
			bpf_probe_read_user(&record->words[i], sizeof(__u64),
					    (void *)sp + i * sizeof(__u64));
	}
	return record;
}

SEC("tp_btf/signal_deliver")
int on_signal(__u64 *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct k_sigaction *action = (void *)arguments[2];
	struct position_record *record = NULL;
	struct traced_task *own = find_current();
	__u64 handler = own ? (__u64)BPF_CORE_READ(action, sa.sa_handler) : 0;

	if (!own || handler == SIG_IGN)
		return 0;
	send_short_waits(own);
	if (ring_fill() < HIT_LIMIT + state.ring_bytes / 32 && report_loss(own))
		record = begin_position(RECORD_SIGNAL, user_registers(task));
	if (!record) {
		__sync_fetch_and_add(&state.lost_signals, 1);
		return 0;
	}
	record->signal = arguments[0];
	record->handler = handler;
	if (handler)
		record->restorer = (__u64)BPF_CORE_READ(action, sa.sa_restorer);
	if (handler && BPF_CORE_READ(action, sa.sa_flags) & SA_ONSTACK &&
	    record->sp - task->sas_ss_sp >= task->sas_ss_size) {
		record->handler_stack = task->sas_ss_sp;
		record->handler_stack_size = task->sas_ss_size;
		if (features.reads_values && state.copies_stacks)
			copy_stack(user_registers(task), STACK_INTERRUPTED);
	}
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	return 0;
}

/* A page fault can take long, in a stretch of code that probes pass over as taking no time. */
SEC(FAULT_SECTION("tp_btf"))
int on_fault(void *context __attribute__((unused)))
{
	struct position_record *record;
	struct traced_task *own = find_current();

	if (!own || own->loss.hits || ring_fill() >= state.ring_bytes / 2)
		return 0;
	send_short_waits(own);
	record = begin_position(RECORD_FAULT, user_registers(bpf_get_current_task_btf()));
	if (record)
		bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	return 0;
}

/* Tells the recorder whether a signal that it got has reached the program too, and of --signal. */
SEC("tp_btf/signal_generate")
int on_signal_sent(__u64 *arguments)
{
	struct task_struct *receiver = (void *)arguments[2];
	__u64 signal = arguments[0];

	if ((__u32)receiver->tgid == state.program && current_task() != state.recorder &&
	    signal < sizeof(state.signalled) / sizeof(state.signalled[0]))
		state.signalled[signal] = bpf_ktime_get_ns();
	if (state.trigger_signals >> ((signal - 1) & 63) & 1 && find_traced(receiver->pid)) {
		struct trigger_signal_record record = { record_now(RECORD_TRIGGER_SIGNAL), signal };

		bpf_ringbuf_output(&ring, &record, sizeof(record), BPF_RB_FORCE_WAKEUP);
	}
	return 0;
}

static long report_loss_in_map(void *map __attribute__((unused)), __u32 *id __attribute__((unused)),
			       struct traced_task *own, void *context __attribute__((unused)))
{
	return !report_loss(own);
}

/* Run by the recorder itself. */
SEC("raw_tp")
int report_losses(void *context __attribute__((unused)))
{
	bpf_for_each_map_elem(&tasks, report_loss_in_map, NULL, 0);
	return 0;
}

/* Run by the recorder itself: notes who that is, and marks the present moment in the ring. */
SEC("raw_tp")
int sync_recorder(void *context __attribute__((unused)))
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct record record = record_now(RECORD_SYNC);

	state.recorder = record.task;
	state.recorder_level = BPF_CORE_READ(task, thread_pid, level);
	state.recorder_namespace = (__u64)BPF_CORE_READ(visible_number(task), ns);
	return bpf_ringbuf_output(&ring, &record, sizeof(record), BPF_RB_NO_WAKEUP) != 0;
}

/* Run by the recorder's heartbeat and parking thread, to identify itself. */
SEC("raw_tp")
int note_heart(void *context __attribute__((unused)))
{
	state.heart_id = current_task();
	state.heart = bpf_get_current_task();
	return 0;
}

/* For -k: reports the traced tasks' system calls, page faults and interrupts. */
#include "bpf/activity.bpf.h"
#include "bpf/short_waits.bpf.h"

static __always_inline struct traced_task *find_watched(void)
{
	struct traced_task *own = state.skips_kernel_frames ? NULL : find_current();

	send_short_waits(own);
	return own;
}

static __always_inline void send_end(struct traced_task *own, enum kernel_frame_kind kind,
				     __u64 result)
{
	struct kernel_frame_record record;

	if (!own)
		return;
	begin_activity(&record.activity, RECORD_KERNEL_EXIT, own);
	record.kind = kind;
	record.value = result;
	send_activity(&record.activity, sizeof(record), own);
}

static __always_inline void begin(struct kernel_frame_record *record, struct traced_task *own,
				  enum kernel_frame_kind kind)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct pt_regs *regs = user_registers(task);

	begin_activity(&record->activity, RECORD_KERNEL_ENTRY, own);
	record->activity.number = call_in(task, regs);
	locate_activity(&record->activity, task, registers_ip(regs), registers_sp(regs));
	record->kind = kind;
}

static __always_inline void send_brief(enum kernel_frame_kind kind, __u64 argument)
{
	struct traced_task *own = find_watched();
	struct kernel_frame_record record;

	if (!own)
		return;
	begin(&record, own, kind);
	record.value = argument;
	send_activity(&record.activity, sizeof(record), own);
}

static __always_inline void read_string(struct call_record *record, int slot, __u64 address)
{
	long length = bpf_probe_read_user_str(record->strings[slot], PATH_BYTES, (void *)address);

	record->readable_strings |= (length > 0) << slot;
}

static __noinline void send_with_arguments(struct traced_task *own, struct pt_regs *regs)
{
	struct call_record *record =
		has_room(own) ? bpf_ringbuf_reserve(&ring, sizeof(*record), 0) : NULL;
	__u64 addresses[2] = { 0 };
	__u8 traits;

	if (!record) {
		count_loss_of(own, 0);
		return;
	}
	begin(&record->frame, own, FRAME_CALL);
	traits = call_trait(state.call_strings, record->frame.activity.number);
	record->readable_strings = 0;
	for (int i = CALL_ARGUMENTS; i--;) {
		record->arguments[i] = registers_call_argument(regs, i);
		if (traits >> i & 1) {
			addresses[1] = addresses[0];
			addresses[0] = record->arguments[i];
		}
	}
	if (traits) {
		read_string(record, 0, addresses[0]);
		read_string(record, 1, addresses[1]);
	}
	bpf_ringbuf_submit(record, wake_flag(ring_fill(), 2 * sizeof(*record)));
}

SEC("tp_btf/sys_enter")
int on_call(__u64 *arguments)
{
	struct traced_task *own;

	if (is_probe_call(arguments[1]))
		return 0;
	if (!state.reads_call_arguments)
		send_brief(FRAME_CALL, 0);
	else if ((own = find_watched()))
		send_with_arguments(own, (void *)arguments[0]);
	return 0;
}

SEC("tp_btf/sys_exit")
int on_call_end(__u64 *arguments)
{
	send_end(find_watched(), FRAME_CALL, arguments[1]);
	return 0;
}

SEC(FAULT_SECTION("raw_tp"))
int on_page_fault(__u64 *arguments)
{
	send_brief(FRAME_FAULT, arguments[FAULT_ADDRESS]);
	return 0;
}

/* No tracepoint marks the end of a fault, but that is when the kernel counts it. */
SEC("perf_event")
int on_page_fault_end(void *context __attribute__((unused)))
{
	send_end(find_watched(), FRAME_FAULT, 0);
	return 0;
}

static __always_inline int begin_interrupt(const char *name)
{
	struct traced_task *own = find_watched();
	struct interrupt_record record = { 0 };

	if (!own)
		return 0;
	begin(&record.frame, own, FRAME_INTERRUPT);
	bpf_probe_read_kernel_str(record.name, sizeof(record.name), name);
	send_activity(&record.frame.activity, sizeof(record), own);
	return 0;
}

SEC("raw_tp/irq_handler_entry")
int on_interrupt(__u64 *arguments)
{
	return begin_interrupt(BPF_CORE_READ((struct irqaction *)arguments[1], name));
}

#define ON_VECTOR(name)                                      \
	SEC("raw_tp/" #name "_entry")                        \
	int on_##name(void *context __attribute__((unused))) \
	{                                                    \
		static const char text[] = #name;            \
		return begin_interrupt(text);                \
	}

ON_VECTOR(local_timer)
ON_VECTOR(reschedule)
ON_VECTOR(call_function)
ON_VECTOR(call_function_single)
ON_VECTOR(irq_work)

/* The recorder attaches this to the end of each of those. */
SEC("raw_tp")
int on_interrupt_end(void *context __attribute__((unused)))
{
	send_end(find_watched(), FRAME_INTERRUPT, 0);
	return 0;
}

SEC("raw_tp/softirq_entry")
int on_softirq(__u64 *arguments)
{
	send_brief(FRAME_SOFTIRQ, arguments[0]);
	return 0;
}

SEC("raw_tp/softirq_exit")
int on_softirq_end(void *context __attribute__((unused)))
{
	send_end(find_watched(), FRAME_SOFTIRQ, 0);
	return 0;
}

/* The program behind every USDT probe. It is an object of its own, as it serves any engine. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "bpf/kernel.bpf.h"
#include "bpf/usdt_abi.h"
#include ARCH_REGISTERS

#define LOWEST_ADDRESS 65536
#define HIT_BYTES(count) (sizeof(struct usdt_hit) + (count) * sizeof(struct usdt_value))

char LICENSE[] SEC("license") = "Dual MIT/GPL";

__u64 lost;
__u32 recorder_level;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, USDT_RING_BYTES);
} hits SEC(".maps");

HASH_MAP(layouts, __u32, struct usdt_layout, USDT_MOST_SITES);

/* An operand's own page may be faulted in; what only looks like a pointer is never followed so. */
static __always_inline void read_value(struct pt_regs *regs, const struct usdt_operand *operand,
				       struct usdt_value *value)
{
	__u64 sum = operand->displacement + registers_general(regs, operand->base) +
		    registers_general(regs, operand->index) * operand->scale +
		    (operand->relative ? registers_ip(regs) : 0);
	__u64 size = operand->size;

	value->reading = USDT_UNREAD;
	value->number = operand->place == USDT_SUM ? sum : 0;
	asm volatile("" : "+r"(size)); /* or the verifier may see another copy checked than used */
	if (operand->place == USDT_UNKNOWN || size > sizeof(value->number) ||
	    (operand->place == USDT_MEMORY &&
	     bpf_copy_from_user(&value->number, size, (void *)sum)))
		return;
	value->reading = USDT_NUMBER;
	if (size == sizeof(void *) && value->number >= LOWEST_ADDRESS &&
	    bpf_probe_read_user_str(value->text, sizeof(value->text), (void *)value->number) > 0)
		value->reading = USDT_POINTER;
}

/* The verifier wants the size of a record to be a constant. */
static __always_inline void send(struct pt_regs *regs, __u32 site, const struct usdt_layout *layout,
				 const __u32 room)
{
	struct usdt_hit *hit = bpf_ringbuf_reserve(&hits, HIT_BYTES(room), 0);
	struct task_struct *task = (void *)bpf_get_current_task();

	if (!hit) {
		__sync_fetch_and_add(&lost, 1);
		return;
	}
	hit->ip = registers_ip(regs);
	hit->sp = registers_sp(regs);
	hit->task = task_id_at_level(task, recorder_level);
	hit->site = site;
	hit->lost = lost;
	for (__u32 i = 0; i < room && i < layout->count; i++)
		read_value(regs, &layout->operands[i], &hit->values[i]);
	hit->time = bpf_ktime_get_ns();
	bpf_ringbuf_submit(hit, BPF_RB_NO_WAKEUP);
}

SEC("uprobe.s")
int on_usdt(struct pt_regs *regs)
{
	__u32 site = bpf_get_attach_cookie(regs);
	const struct usdt_layout *layout = bpf_map_lookup_elem(&layouts, &site);

	if (!layout)
		return 0;
	if (layout->count <= 1)
		send(regs, site, layout, 1);
	else if (layout->count <= 3)
		send(regs, site, layout, 3);
	else
		send(regs, site, layout, USDT_ARGUMENTS);
	return 0;
}

/* The recorder runs this once. */
SEC("raw_tp")
int meet_recorder(void *context __attribute__((unused)))
{
	struct task_struct *task = (void *)bpf_get_current_task();

	recorder_level = BPF_CORE_READ(task, thread_pid, level);
	return 0;
}

#include "user/record/sources/scheduler/kernel_stacks.h"

#include "user/base/text.h"

/* An interrupt may come at any instruction, so new stacks and addresses never stop coming. */
#define MOST_STACKS 1024
#define MOST_SYMBOLS 8192

/* The innermost of these on a stack says in which context it runs. */
static const struct {
	enum party_kind actor;
	const char *const *functions;
} actors[] = {
	{ PARTY_TIMER,
	  TEXT_LIST("hrtimer_wakeup", "__hrtimer_run_queues", "hrtimer_interrupt",
		    "process_timeout", "call_timer_fn", "__run_timer*", "expire_timers") },
	{ PARTY_SOFTIRQ, TEXT_LIST("handle_softirqs", "__do_softirq", "net_rx_action") },
	/* What a task does on its way back from an interrupt. */
	{ PARTY_TASK, TEXT_LIST("exit_to_user_mode*", "irqentry_exit*", "get_signal", "do_exit",
				"task_work_run", "do_notify_resume") },
	{ PARTY_INTERRUPT,
	  TEXT_LIST("__handle_irq_event_percpu", "handle_irq_event*", "__common_interrupt",
		    "__sysvec_*", "asm_common_interrupt", "asm_sysvec_*", "asm_exc_nmi",
		    "el0_interrupt", "el1_interrupt", "gic_handle_irq", "xen_evtchn_do_upcall",
		    "flush_smp_call_function_queue") },
};

static const struct {
	const char *purpose;
	const char *const *functions;
} purposes[] = {
	{ "network", TEXT_LIST("net_rx_action", "net_tx_action", "tcp_*", "udp_*", "sock_def_*") },
	{ "disk", TEXT_LIST("blk_*", "bio_endio") },
	{ "RCU", TEXT_LIST("rcu_core", "rcu_do_batch") },
};

static const char *name_of(struct kernel_stacks *known, struct bpf_session *bpf, uint64_t address)
{
	char *name = table_get(&known->symbols, address);

	if (name)
		return name;
	/* A call that never returns may be its function's last instruction. */
	name = text_copy(bpf_session_name_address(bpf, address - 1));
	name[strcspn(name, ". ")] = 0; /* a compiler's suffix, or a module */
	table_put(&known->symbols, address, name);
	return name;
}

static bool is_informative(const char *name)
{
	return *name &&
	       !text_in_list(name, TEXT_LIST("0x*", "bpf_prog_*", "bpf_trace_run*", "__bpf_trace_*",
					     "__traceiter_*", "__schedule"));
}

static bool has_any(const char *const *names, const char *const *wanted)
{
	for (; *names; names++)
		if (text_in_list(*names, wanted))
			return true;
	return false;
}

/* Without its outer end, a stack may be an interrupt's although it does not look so. */
static enum party_kind find_actor(const char *const *names, bool is_whole)
{
	for (const char *const *name = names; *name; name++)
		for (size_t i = 0; i < ARRAY_SIZE(actors); i++)
			if (text_in_list(*name, actors[i].functions))
				return actors[i].actor;
	return is_whole && *names ? PARTY_TASK : PARTY_UNKNOWN;
}

static char *join(const char *const *names)
{
	VEC(char) text = { 0 };

	for (; *names; names++) {
		vec_append(&text, *names, strlen(*names));
		vec_push(&text, names[1] ? ' ' : 0);
	}
	return text.items;
}

static struct kernel_stack *interpret(const char *const *names, bool is_whole)
{
	struct kernel_stack stack = { join(names), find_actor(names, is_whole) };

	for (size_t i = 0; i < ARRAY_SIZE(purposes) && !stack.purpose; i++)
		if (has_any(names, purposes[i].functions))
			stack.purpose = purposes[i].purpose;
	stack.is_loopback = has_any(names, TEXT_LIST("process_backlog")) &&
			    has_any(names, TEXT_LIST("__local_bh_enable_ip"));
	return duplicate(&stack, sizeof(stack));
}

static void free_stack(void *stack)
{
	free(((struct kernel_stack *)stack)->text);
	free(stack);
}

const struct kernel_stack *kernel_stacks_find(struct kernel_stacks *known, struct bpf_session *bpf,
					      const __u64 *addresses, size_t count)
{
	const char *names[KERNEL_FRAMES + 1] = { 0 };
	struct kernel_stack *stack;
	uint64_t hash = count;

	for (size_t i = 0; i < count; i++) {
		hash = (hash ^ addresses[i]) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 32;
	}
	stack = table_get(&known->stacks, hash);
	if (stack)
		return stack;
	if (known->stacks.count >= MOST_STACKS)
		table_clear(&known->stacks, free_stack);
	if (known->symbols.count >= MOST_SYMBOLS)
		table_clear(&known->symbols, free);
	for (size_t i = 0, kept = 0; i < count; i++) {
		const char *name = name_of(known, bpf, addresses[i]);

		if (is_informative(name))
			names[kept++] = name;
	}
	stack = interpret(names, count < KERNEL_FRAMES);
	table_put(&known->stacks, hash, stack);
	return stack;
}

void kernel_stacks_free(struct kernel_stacks *known)
{
	table_clear(&known->symbols, free);
	table_clear(&known->stacks, free_stack);
}

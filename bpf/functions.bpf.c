/*
 * The program behind every uprobe. It reports the time, the stack pointer and a few words of the
 * stack; the recorder makes calls of them.
 */
#include "bpf/ring.bpf.h"
#include "bpf/snapshot.bpf.h"
#include "bpf/values.bpf.h"

char function_license[] SEC("license") = "Dual MIT/GPL";

/* A wait ends after this many rounds even if the recorder lives: some tens of seconds. */
#define WAIT_ROUNDS (1 << 23)

/* Nanoseconds in which a recorder on another CPU mostly answers. */
#define SHORT_SPIN 200000

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 17);
	__type(key, struct question);
	__type(value, __u8);
} answers SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 14);
	__type(key, __u32);
	__type(value, struct known_code);
} known_code SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 16);
	__type(key, __u32);
	__type(value, struct site_operand);
} operands SEC(".maps");

struct wait {
	struct question question; /* all zero when waiting for room in the ring */
	void *stack;
	__u64 start;
	__u32 parking_signal; /* 0 if the task cannot be parked */
	bool over, parked;
};

static __always_inline bool recorder_lives(void)
{
	return (__s64)(bpf_ktime_get_ns() - state.heartbeat) < (__s64)HEARTBEAT_LIMIT;
}

/* A signal that stops this task for the recorder's ptrace, and does nothing if that is gone. */
static __noinline __u32 harmless_signal(void)
{
	static const __u32 ignored_by_default[] = { SIGURG, SIGWINCH, SIGCHLD };
	struct task_struct *task = bpf_get_current_task_btf();
	void *actions = (void *)BPF_CORE_READ(task, sighand) +
			bpf_core_field_offset(struct sighand_struct, action);

	if (!task->ptrace || (__u32)BPF_CORE_READ(task, parent, pid) != state.recorder)
		return 0;
	for (int i = 0; i < 3; i++) {
		__u64 index = ignored_by_default[i] - 1;
		struct k_sigaction *action =
			actions + index * bpf_core_type_size(struct k_sigaction);

		if (!(task->blocked.sig[0] >> index & 1) &&
		    (__u64)BPF_CORE_READ(action, sa.sa_handler) <= SIG_IGN)
			return index + 1;
	}
	return 0;
}

/*
 * BPF cannot sleep until an event. After a short spin the task is parked in a ptrace stop. Failing
 * that it reads its own memory, which passes a scheduling point even in a kernel without
 * pre-emption; but it then gives way holding a lock that attaching needs, which slows that badly.
 */
static long wait_round(__u32 round __attribute__((unused)), struct wait *wait)
{
	char byte;

	if (wait->question.asker)
		wait->over = bpf_map_lookup_elem(&answers, &wait->question);
	else
		wait->over = ring_fill() < state.ring_bytes / 2;
	if (wait->over || !recorder_lives())
		return 1;
	if (bpf_ktime_get_ns() - wait->start < SHORT_SPIN)
		return 0;
	wait->parked = wait->parking_signal && !bpf_send_signal_thread(wait->parking_signal);
	if (wait->parked)
		return 1;
	for (int i = 0; i < 8; i++)
		bpf_copy_from_user_task(&byte, 1, wait->stack, bpf_get_current_task_btf(), 0);
	return 0;
}

/*
 * Unlike a stop signal, this wait ends by itself if the recorder dies. Returns whether the task is
 * parked: it then stops when the probed instruction is done.
 */
static __noinline bool wait_for_recorder(struct question *question, __u64 cookie_value, __u64 sp)
{
	union site_cookie cookie = { .value = cookie_value };
	struct wait wait = { *question, (void *)sp, .start = bpf_ktime_get_ns() };
	struct resume_record resume = { .site = cookie.site };

	if (!(cookie.actions & ACTION_STAY_AWAKE))
		wait.parking_signal = harmless_signal();
	bpf_loop(WAIT_ROUNDS, wait_round, &wait, 0);
	resume.head = record_now(RECORD_RESUME);
	resume.waited = resume.head.time - wait.start;
	resume.answered = wait.over || wait.parked;
	resume.parking_signal = wait.parked ? wait.parking_signal : 0;
	bpf_ringbuf_output(&ring, &resume, sizeof(resume), BPF_RB_NO_WAKEUP);
	return wait.parked;
}

static __always_inline void ask(struct question *question, union site_cookie cookie, __u64 sp)
{
	struct hold_record hold = { record_now(RECORD_HOLD), *question, cookie.site,
				    recorder_lives() };

	if (bpf_ringbuf_output(&ring, &hold, sizeof(hold), BPF_RB_FORCE_WAKEUP))
		__sync_fetch_and_add(&state.lost_task_records, 1);
	else if (hold.waiting)
		wait_for_recorder(question, cookie.value, sp);
}

static __always_inline void check_return(__u64 slot, __u64 link, union site_cookie cookie, __u64 sp)
{
	__u32 process = bpf_get_current_pid_tgid() >> 32;
	struct known_code *known = bpf_map_lookup_elem(&known_code, &process);
	struct question question = { process, link };

	if (!HAS_LINK_REGISTER)
		bpf_probe_read_user(&question.return_address, sizeof(__u64), (void *)slot);
	for (int i = 0; known && i < MAX_KNOWN_RANGES; i++)
		if (question.return_address - known->ranges[i].start < known->ranges[i].size)
			return;
	/* A recorder that was not there to ask finds the address in the hit, only later. */
	if (!bpf_map_lookup_elem(&answers, &question) && recorder_lives())
		ask(&question, cookie, sp);
}

static __noinline __u64 read_target(struct pt_regs *regs, __u32 site)
{
	struct site_operand *operand = bpf_map_lookup_elem(&operands, &site);
	__u64 target;

	if (!operand)
		return 0;
	target = operand->relative ? registers_ip(regs) : registers_general(regs, operand->base);
	target += registers_general(regs, operand->index) * operand->scale + operand->displacement;
	if (operand->in_memory)
		bpf_copy_from_user(&target, sizeof(target), (void *)target);
	return target;
}

static __always_inline void read_stack(__u64 *words, __u64 size, __u64 address)
{
	__u64 to_page_end = PAGE_BYTES - (address & (PAGE_BYTES - 1));

	/* The planned size suits the deepest caller, so it may reach past the top of the stack. */
	if (!bpf_probe_read_user(words, size, (void *)address) || to_page_end >= size)
		return;
	barrier_var(to_page_end); /* or clang drops the next check, which 6.1's verifier needs */
	if (to_page_end <= MAX_HIT_WORDS * sizeof(*words))
		bpf_probe_read_user(words, to_page_end, (void *)address);
}

static __always_inline bool earlier_losses_reported(void)
{
	return !state.tasks_with_losses || report_loss(find_current());
}

/* Returns the ring's fill, after waiting for a living recorder to make room; 0 if it will. */
static __always_inline __u64 find_room(__u64 sp)
{
	struct question none = { 0 };
	__u64 fill = ring_fill();

	if (fill < HIT_LIMIT || !recorder_lives())
		return fill;
	return wait_for_recorder(&none, 0, sp) ? 0 : ring_fill();
}

/* A function of its own: older kernels give a chain of calls 512 bytes of stack in all. */
static __noinline bool send_hit(__u64 cookie_value, __u64 sp, __u64 appended, __u64 fill,
				__u64 link)
{
	union site_cookie cookie = { .value = cookie_value };
	__u64 count = cookie.words, wake;
	struct {
		struct record head;
		__u64 sp, words[MAX_HIT_WORDS + 1];
	} hit = { .sp = sp };

	barrier_var(count); /* or older verifiers would see only a copy of it checked */
	if (count > MAX_HIT_WORDS)
		return false;
	if (HAS_LINK_REGISTER)
		hit.words[0] = link;
	else if (count)
		read_stack(hit.words, count * sizeof(__u64), sp + cookie.depth * sizeof(__u64));
	if (cookie.actions & (ACTION_READ_FLAGS | ACTION_READ_TARGET))
		hit.words[count++] = appended;
	wake = wake_flag(fill, cookie.actions & ACTION_READ_VALUES ? state.ring_bytes / 256 :
								     sizeof(hit));
	hit.head = record_now(cookie.value);
	return !bpf_ringbuf_output(&ring, &hit, sizeof(struct hit_record) + count * sizeof(__u64),
				   wake);
}

SEC("uprobe.s")
int on_site(struct pt_regs *regs)
{
	union site_cookie cookie = { .value = bpf_get_attach_cookie(regs) };
	bool lowers = HAS_LINK_REGISTER && cookie.actions & ACTION_LOWER_STACK;
	__u64 sp = registers_sp(regs) - lowers * sizeof(__u64);
	__u64 slot = sp + cookie.depth * sizeof(__u64), link = link_of(regs);
	__u64 appended = 0, fill;

	if (cookie.actions & ACTION_HOLD) {
		struct question question = { current_task() | ASKED_BY_TASK, 0 };

		bpf_map_delete_elem(&answers, &question);
		ask(&question, cookie, sp);
		bpf_map_delete_elem(&answers, &question);
		return 0;
	}
	if (cookie.actions & ACTION_CHECK_RETURN)
		check_return(slot, link, cookie, sp);
	if (cookie.actions & ACTION_READ_FLAGS)
		appended = registers_flags(regs);
	else if (cookie.actions & ACTION_READ_TARGET)
		appended = read_target(regs, cookie.site);

	offer_snapshot();
	fill = find_room(sp);
	if (fill < HIT_LIMIT && earlier_losses_reported()) {
		if (cookie.actions & ACTION_READ_VALUES)
			read_values(regs, cookie.site, sp);
		if (send_hit(cookie.value, sp, appended, fill, link))
			return 0;
	}
	count_loss_of(find_current(), slot + cookie.words * sizeof(__u64));
	return 0;
}

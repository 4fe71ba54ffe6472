/*
 * The program behind every uprobe. It reports the time, the stack pointer and a few words of the
 * stack; the recorder makes calls of them.
 */
#include "bpf/short_waits.bpf.h"
#include "bpf/snapshot.bpf.h"
#include "bpf/system_calls.bpf.h"
#include "bpf/values.bpf.h"

char function_license[] SEC("license") = "Dual MIT/GPL";

HASH_MAP(answers, struct question, __u8, 1 << 17);

/* The code of each process in which every return address is known. */
HASH_MAP(known_code, __u32, struct code_ranges, 1 << 14);

HASH_MAP(operands, __u32, struct site_operand, 1 << 16);

static __always_inline void hold(struct hold_record *record, bool waits, enum parking_kind kind)
{
	struct hold_key key = { record->head.task, record->head.time };

	record->is_held = waits && begin_hold(&key);
	if (bpf_ringbuf_output(&ring, record, sizeof(*record), BPF_RB_FORCE_WAKEUP)) {
		__sync_fetch_and_add(&state.lost_task_records, record->site != 0);
		end_hold(&key);
	} else if (record->is_held) {
		await_release(key.time, kind);
	}
}

static __noinline void hold_at(__u32 site, __u64 return_address, enum parking_kind kind)
{
	struct hold_record record = { record_now(RECORD_HOLD), site,
				      .arguments = { return_address } };

	hold(&record, state.holds_tasks, kind);
}

static __noinline void watch_call(struct pt_regs *regs, __u32 site, __u64 number)
{
	struct hold_record record = { record_now(RECORD_HOLD), .site = site };

	read_call(regs, number, &record);
	if (concerns_recorder(&record))
		hold(&record, true, record.call == WATCH_PTRACE ? PARK_IF_STUCK : PARK_SOON);
}

/* Holds a task that will return to unprobed code. Parking would count as the new call's time. */
static __always_inline void check_return(__u64 slot, __u64 link, __u32 site)
{
	__u32 process = bpf_get_current_pid_tgid() >> 32;
	struct code_ranges *known = bpf_map_lookup_elem(&known_code, &process);
	struct question question = { process, link };

	if (!HAS_LINK_REGISTER)
		bpf_probe_read_user(&question.return_address, sizeof(__u64), (void *)slot);
	for (int i = 0; known && i < MAX_CODE_RANGES; i++)
		if (question.return_address - known->ranges[i].start < known->ranges[i].size)
			return;
	/* A recorder that was not there to ask finds the address in the hit, only later. */
	if (state.holds_tasks && !bpf_map_lookup_elem(&answers, &question) && recorder_lives())
		hold_at(site, question.return_address, PARK_IF_STUCK);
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

/* If the ring is full, waits for the recorder. Returns its fill, or 0 if it will be emptied. */
static __always_inline __u64 find_room(void)
{
	__u64 fill = ring_fill();

	if (fill < HIT_LIMIT || !state.holds_tasks || !recorder_lives())
		return fill;
	hold_at(0, 0, PARK_SOON);
	return recorder_lives() ? 0 : ring_fill();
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
	if (state.unread_hits < PROMPT_HITS && ++state.unread_hits == PROMPT_HITS)
		wake = BPF_RB_FORCE_WAKEUP;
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
		hold_at(cookie.site, 0, PARK_SOON);
		return 0;
	}
	if (cookie.actions & ACTION_WATCH_CALL) {
		watch_call(regs, cookie.site, cookie.depth);
		return 0;
	}
	if (cookie.actions & ACTION_CHECK_RETURN)
		check_return(slot, link, cookie.site);
	if (cookie.actions & ACTION_READ_FLAGS)
		appended = registers_flags(regs);
	else if (cookie.actions & ACTION_READ_TARGET)
		appended = read_target(regs, cookie.site);

	offer_snapshot();
	fill = find_room();
	if (features.thins_waits && state.has_thinned)
		send_short_waits(find_current());
	if (fill < HIT_LIMIT && earlier_losses_reported()) {
		if (features.reads_values && cookie.actions & ACTION_READ_VALUES)
			read_values(regs, cookie.site, sp);
		if (send_hit(cookie.value, sp, appended, fill, link))
			return 0;
	}
	count_loss_of(find_current(), slot + cookie.words * sizeof(__u64));
	return 0;
}

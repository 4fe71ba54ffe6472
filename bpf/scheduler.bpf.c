/*
 * Reports when the traced tasks leave and get a processor, and who wakes them.
 *
 * While the least wait is above 0, nothing is sent until a wait is known to last that long: at its
 * end, or when the recorder asks. A shorter one is added to the task's totals.
 */
#include "bpf/snapshot.bpf.h"
#include "bpf/wait_stash.bpf.h"

/* Nanoseconds of a wait that is worth a stack even with WAITS_BRIEF. */
#define LONG_WAIT 1000000

/* The programs here. One may interrupt another, but not itself. */
enum program {
	AT_SWITCH,
	AT_SWITCH_END,
	AT_WAKING,
	AT_FIRST_WAKING,
	AT_SWEEP,
	PROGRAMS,
};

/* Where each makes its large records: older kernels give a chain of calls 512 bytes of stack. */
union draft {
	struct file_record file;
	struct leaving_record leaving;
	struct waking_record waking;
};

struct draft_map {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, PROGRAMS);
	__type(key, __u32);
	__type(value, union draft);
} drafts SEC(".maps");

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
	party->id = state.recorder_level ? visible_id(task) : (__u32)task->pid;
	__builtin_memcpy(party->name, task->comm, COMM_SIZE - 1);
}

static __always_inline void describe_rival(struct party_record *party, struct task_struct *task,
					   bool is_traced)
{
	*party = (struct party_record){ 0 };
	identify(party, task);
	if (is_traced)
		name_party(party, task);
}

static __always_inline __u64 read_kernel_stack(void *context, __u64 *frames)
{
	__u64 size = bpf_get_stack(context, frames, KERNEL_FRAMES * sizeof(*frames), 0);

	if (size > KERNEL_FRAMES * sizeof(*frames))
		return 0;
	barrier_var(size); /* or older verifiers would see only a copy of it checked */
	return size;
}

static __always_inline void begin_at(struct activity_record *record, __u32 kind,
				     const struct traced_task *own, __u64 time)
{
	*record =
		(struct activity_record){ { kind, own->id, time }, .visible_id = own->visible_id };
}

static __always_inline void send_file(struct file_record *record, struct traced_task *own,
				      __u64 time)
{
	__u64 size = offsetof(struct file_record, file.name) + record->file.length;

	barrier_var(size); /* or older verifiers would see only a copy of it checked */
	if (!record->file.kind || size > sizeof(*record))
		return;
	begin_at(&record->activity, RECORD_FILE, own, time);
	if (has_room(own)) /* if not, the record that follows counts as lost */
		bpf_ringbuf_output(&ring, record, size, wake_flag(ring_fill(), 2 * size));
}

static __noinline void report_awaited_file(struct traced_task *own, __u64 left, __u32 program)
{
	struct file_record *record = bpf_map_lookup_elem(&drafts, &program);

	if (!record)
		return;
	describe_awaited_file(&record->file, &own->wait);
	send_file(record, own, left);
}

/* Returns whether the task polled descriptors, of which none is ready. */
static __noinline bool report_ready_file(struct traced_task *own, __u64 now, __u32 program)
{
	struct file_record *record = bpf_map_lookup_elem(&drafts, &program);

	if (!record)
		return false;
	describe_ready_file(&record->file, &own->wait);
	send_file(record, own, now);
	return !record->file.kind;
}

/* With a context, the task is still running, and its kernel stack is taken. */
static __noinline void send_leaving(struct traced_task *own, __u64 left, void *context,
				    __u32 program)
{
	const struct wait_stash *wait = &own->wait;
	struct leaving_record *record = bpf_map_lookup_elem(&drafts, &program);
	__u64 size = 0;

	if (!record)
		return;
	begin_at(&record->activity, RECORD_LEAVING, own, left);
	record->activity.number = wait->number;
	locate_activity(&record->activity, (void *)wait->task, wait->ip, wait->sp);
	record->cpu = wait->cpu;
	record->state = wait->state;
	record->argument = wait->argument;
	record->rival = record->state == LEFT_RUNNABLE ? wait->rival : (struct party_record){ 0 };
	if (wait->awaits == AWAITS_FUTEX)
		__builtin_memcpy(record->futex_words, wait->futex_words, sizeof(wait->futex_words));
	if (context && record->state != LEFT_RUNNABLE && record->state != LEFT_HELD)
		size = read_kernel_stack(context, record->stack);
	if (own->left != left) /* it was woken during a sweep */
		return;
	own->stackless_sleep = is_sleep(record->state) ? left : 0;
	send_activity(&record->activity, offsetof(struct leaving_record, stack) + size, own);
	own->wait.reported = left;
}

static __always_inline void report_leaving(struct traced_task *own, __u64 left, void *context,
					   enum program program)
{
	if (own->wait.awaits > AWAITS_FUTEX)
		report_awaited_file(own, left, program);
	send_leaving(own, left, context, program);
}

static __always_inline __u64 pending_signals(struct task_struct *task)
{
	return (task->pending.signal.sig[0] | task->signal->shared_pending.signal.sig[0]) &
	       ~task->blocked.sig[0];
}

/* With a context, the waker is still running, and its kernel stack is taken. */
static __noinline void send_waking(struct traced_task *own, void *context, __u32 program)
{
	struct waking_record *record = bpf_map_lookup_elem(&drafts, &program);
	__u64 size = 0;

	if (!record)
		return;
	begin_at(&record->activity, RECORD_WAKING, own, own->wait.woken);
	record->waker = own->wait.waker;
	record->is_own_work = own->wait.is_own_work;
	record->signals = own->wait.signals;
	if (context)
		size = read_kernel_stack(context, record->stack);
	own->wait.is_waking_sent = true;
	send_activity(&record->activity, offsetof(struct waking_record, stack) + size, own);
}

static __always_inline void leave(__u64 *arguments, struct traced_task *own, bool is_rival_traced,
				  __u64 now)
{
	struct task_struct *task = (void *)arguments[1];
	__u8 left_as = own->is_spinning ? LEFT_HELD : state_of(task, arguments[0], arguments[3]);

	stash_wait(own, task, left_as, false);
	if (left_as == LEFT_RUNNABLE)
		describe_rival(&own->wait.rival, (void *)arguments[2], is_rival_traced);
	own->stackless_sleep = 0;
	own->left = now;
	if (least_wait())
		return;
	send_short_waits(own);
	report_leaving(own, now, state.wait_detail == WAITS_WHOLE ? arguments : NULL, AT_SWITCH);
}

/* So that places where a task idles get known, although it never stays there for long. */
static __always_inline bool is_due_as_sample(struct wait_stash *wait, __u64 now)
{
	if (!is_sleep(wait->state) || now - wait->last_sample < state.wait_sample_period)
		return false;
	wait->last_sample = now;
	return true;
}

/* As the recorder would split it. A task may be woken while it is still on its way to sleep. */
static __always_inline void add_short_wait(struct traced_task *own, __u64 left, __u64 now)
{
	struct wait_totals *totals = &own->short_waits;
	bool is_preempted = own->wait.state == LEFT_RUNNABLE;
	__u64 woken = is_preempted ? left : own->wait.woken ?: now;

	if (woken < left)
		woken = left;
	if (woken > now)
		woken = now;
	if (!totals->count)
		*totals = (struct wait_totals){ .start = left, .number = NO_CALL };
	totals->count++;
	totals->sleeps += !is_preempted;
	totals->blocked += woken - left;
	totals->queued += now - woken;
	totals->end = now;
	totals->cpu = bpf_get_smp_processor_id();
	if (own->wait.state != LEFT_ASLEEP || own->wait.number == NO_CALL ||
	    own->wait.sp <= totals->sp)
		return;
	totals->number = own->wait.number;
	totals->ip = own->wait.ip;
	totals->sp = own->wait.sp;
}

/* Fails if this processor has stalled for so long that a sweep takes the wait for a long one. */
static __always_inline bool hide_from_sweep(struct traced_task *own, __u64 left)
{
	own->left = 0;
	barrier();
	if (own->wait.swept != left)
		return true;
	own->left = left;
	return false;
}

/* `left` is 0 if the wait began before the task was traced. */
static __always_inline void report_wait(struct traced_task *own, __u64 left,
					struct returning_record *record, enum program program)
{
	send_short_waits(own);
	if (left && own->wait.reported != left)
		report_leaving(own, left, NULL, program);
	if (own->wait.woken && !own->wait.is_waking_sent)
		send_waking(own, NULL, program);
	if (left && own->wait.awaits >= AWAITS_EPOLL)
		record->has_none_ready =
			report_ready_file(own, record->activity.head.time, program);
	send_activity(&record->activity, sizeof(*record), own);
}

/* The rival is NULL if it is not known. */
static __always_inline void come_back(struct task_struct *task, struct traced_task *own,
				      struct task_struct *rival, bool is_rival_traced, __u64 now)
{
	__u64 left = own->left;
	bool is_short = left && own->wait.reported != left && now - left < least_wait();
	struct returning_record record;

	if (is_short && !is_due_as_sample(&own->wait, now) && hide_from_sweep(own, left)) {
		add_short_wait(own, left, now);
		own->wait.woken = 0;
		if (is_sleep(own->wait.state))
			own->wait.last_length = 0;
		return;
	}
	if (is_sleep(own->wait.state) || !left)
		own->wait.last_length = now - left;
	__builtin_memset(&record, 0, sizeof(record));
	begin_at(&record.activity, RECORD_RETURNING, own, now);
	record.cpu = bpf_get_smp_processor_id();
	record.signals = pending_signals(task);
	record.is_sample = is_short;
	if (rival)
		describe_rival(&record.rival, rival, is_rival_traced);
	report_wait(own, left, &record, rival ? AT_SWITCH : AT_SWITCH_END);
	own->left = own->wait.woken = 0;
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
	struct traced_task *leaving = find_traced(((struct task_struct *)arguments[1])->pid);
	struct traced_task *coming = find_traced(((struct task_struct *)arguments[2])->pid);
	__u64 now = 0;

	if (leaving) {
		offer_snapshot();
		now = bpf_ktime_get_ns();
		leave(arguments, leaving, coming, now);
	}
	if (coming)
		come_back((void *)arguments[2], coming, (void *)arguments[1], leaving,
			  now ?: bpf_ktime_get_ns());
	return 0;
}

static __always_inline struct traced_task *end_switch(void)
{
	struct traced_task *own = find_current();

	if (own && own->left)
		come_back(bpf_get_current_task_btf(), own, NULL, false, bpf_ktime_get_ns());
	return own;
}

/*
 * Some kernels report nothing while certain tasks run, not even the switch from one of those. This
 * tracepoint, which old kernels lack, runs in the task that has got the processor.
 */
SEC("raw_tp/sched_exit_tp")
int on_switch_end(void *context __attribute__((unused)))
{
	end_switch();
	return 0;
}

int send_stack_of_sleep(__u64 sleep); /* in user_stacks.bpf.c */

/* The same, when attaching. A program of its own would make every switch dearer. */
SEC("raw_tp/sched_exit_tp")
int on_sleep_end(void *context __attribute__((unused)))
{
	struct traced_task *own = end_switch();
	__u64 sleep = own ? own->stackless_sleep : 0;

	if (!sleep)
		return 0;
	own->stackless_sleep = 0;
	send_stack_of_sleep(sleep);
	return 0;
}

/*
 * An interrupt of a system call runs on another stack, and so does a softirq. Where this does not
 * hold, the kernel's stack must tell who is at work, which is far dearer.
 */
static __always_inline bool is_own_work(void *context, struct task_struct *task)
{
	__u64 here, pointer = (__u64)context;

	if (task->flags & PF_KTHREAD || !task->pid || current_call(task) == NO_CALL)
		return false;
	bpf_probe_read_kernel(&here, sizeof(here), &pointer); /* as a number, for the verifier */
	return here - (__u64)BPF_CORE_READ(task, stack) < KERNEL_STACK_BYTES;
}

/* This tracepoint runs in the waker, whereas sched_wakeup may run on the sleeper's processor. */
SEC("tp_btf/sched_waking")
int on_waking(__u64 *arguments)
{
	struct task_struct *sleeper = (void *)arguments[0], *waker = bpf_get_current_task_btf();
	struct traced_task *own = find_traced(sleeper->pid);
	struct wait_stash *wait;
	__u64 left, length;
	bool wants_stack;

	if (!own)
		return 0;
	wait = &own->wait;
	left = own->left;
	wait->woken = bpf_ktime_get_ns();
	identify(&wait->waker, waker);
	name_party(&wait->waker, waker);
	wait->is_own_work = is_own_work(arguments, waker);
	wait->signals = pending_signals(sleeper);
	wait->is_waking_sent = false;
	length = left ? wait->woken - left : 0;
	if (length < least_wait() && wait->reported != left)
		return 0;
	wants_stack =
		!wait->is_own_work && (state.wait_detail == WAITS_WHOLE || length > LONG_WAIT);
	send_waking(own, wants_stack ? arguments : NULL, AT_WAKING);
	return 0;
}

/* A new task is queued until its first turn. */
SEC("tp_btf/sched_wakeup_new")
int on_first_waking(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct traced_task *own = find_traced(task->pid);

	if (!own)
		return 0;
	own->wait.task = (__u64)task;
	own->wait.number = NO_CALL;
	own->wait.cpu = bpf_get_smp_processor_id();
	own->left = bpf_ktime_get_ns();
	send_leaving(own, own->left, NULL, AT_FIRST_WAKING);
	return 0;
}

/*
 * Run by the recorder itself, with a task's id and a length: reports the task's wait if it has
 * lasted so long. The task may wake meanwhile and send the same, so its totals are left as they
 * are, and the recorder ignores repeats. A length of 0 also takes the totals of a running task.
 */
SEC("raw_tp")
int sweep_wait(__u64 *arguments)
{
	struct traced_task *own = find_traced(arguments[0]);
	__u64 left = own ? own->left : 0, least = arguments[1];
	struct wait_totals totals;

	if (!own || ring_fill() >= HIT_LIMIT)
		return 0;
	if (left ? own->wait.reported == left || bpf_ktime_get_ns() - left < least : least)
		return 0;
	own->wait.swept = left;
	totals = own->short_waits;
	barrier();
	if (own->left != left || own->short_waits.count != totals.count)
		return 0;
	if (totals.count)
		send_wait_totals(own, &totals);
	if (left)
		report_leaving(own, left, NULL, AT_SWEEP);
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

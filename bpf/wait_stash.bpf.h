/* Notes what a task waits for when it leaves its processor. Every switch pays for this. */
#pragma once

#include "bpf/activity.bpf.h"

/*
 * These are in wait_files.bpf.c. They are global so that the verifier goes through each only once.
 * The kind is FILE_NONE if the task waits for no single file, or if none that it polls is ready.
 */
int describe_awaited_file(struct file_description *description, const struct wait_stash *wait);
int describe_ready_file(struct file_description *description, const struct wait_stash *wait);

static __always_inline bool is_sleep(__u32 left_as)
{
	return left_as == LEFT_ASLEEP || left_as == LEFT_UNINTERRUPTIBLE;
}

/* It gives zeros on failure. */
static __always_inline long read_memory(void *copy, __u64 size, __u64 address,
					struct task_struct *task, bool is_other)
{
	return is_other ? bpf_copy_from_user_task(copy, size, (void *)address, task, 0) :
			  bpf_probe_read_user(copy, size, (void *)address);
}

static __always_inline __u64 at_most(__u64 number, __u64 limit)
{
	barrier_var(number); /* or older verifiers would see only a copy of it checked */
	if (number > limit)
		number = limit;
	barrier_var(number);
	return number;
}

static __always_inline void stash_path(struct wait_stash *wait, __u64 address,
				       struct task_struct *task, bool is_other)
{
	if (!is_other)
		bpf_probe_read_user_str(wait->path, sizeof(wait->path), (void *)address);
	else if (read_memory(wait->path, sizeof(wait->path), address, task, true))
		read_memory(wait->path, at_most(-address % PAGE_BYTES, sizeof(wait->path)), address,
			    task, true);
}

static __always_inline void stash_memory(struct wait_stash *wait, struct pt_regs *regs,
					 struct task_struct *task, bool is_other)
{
	__u64 first = wait->argument, second = registers_call_argument(regs, 1), count;

	switch (wait->awaits) {
	case AWAITS_FUTEX:
		read_memory(wait->futex_words, sizeof(wait->futex_words), first, task, is_other);
		break;
	case AWAITS_PATH:
	case AWAITS_PATH_AT:
		stash_path(wait, wait->awaits == AWAITS_PATH ? first : second, task, is_other);
		break;
	case AWAITS_POLL:
		count = at_most((__u32)second, MOST_POLLED);
		wait->polled_count = second;
		if (read_memory(wait->polled, count * sizeof(*wait->polled), first, task, is_other))
			wait->polled_count = 0;
		break;
	case AWAITS_SELECT:
		count = at_most(((__u32)first + 7ULL) / 8, sizeof(*wait->selected));
		wait->polled_count = first;
		read_memory(wait->selected[0], count, second, task, is_other);
		read_memory(wait->selected[1], count, registers_call_argument(regs, 2), task,
			    is_other);
		break;
	default:
		break;
	}
}

/* Only a program that may sleep can do this for another task than the running one. */
static __always_inline void stash_wait(struct traced_task *own, struct task_struct *task,
				       __u8 left_as, bool is_other)
{
	struct pt_regs *regs = user_registers(task);
	struct wait_stash *wait = &own->wait;

	own->registers = (__u64)regs;
	wait->task = (__u64)task;
	wait->ip = registers_ip(regs);
	wait->sp = registers_sp(regs);
	wait->argument = registers_call_argument(regs, 0);
	wait->number = call_in(task, regs);
	wait->cpu = bpf_get_smp_processor_id();
	wait->state = left_as;
	wait->awaits =
		is_sleep(left_as) ? call_trait(state.call_awaits, wait->number) : AWAITS_OTHER;
	stash_memory(wait, regs, task, is_other);
}

/* Copies the registers and the stack into the ring, for the recorder to walk. */
#pragma once

#include "bpf/ring.bpf.h"

#include <bpf/bpf_core_read.h>

struct stack_copying {
	__u64 page, end;
	__u32 purpose;
};

static long note_stack_end(struct task_struct *task __attribute__((unused)),
			   struct vm_area_struct *area, struct stack_copying *copying)
{
	__u64 end = BPF_CORE_READ(area, vm_end);

	if (end < copying->end)
		copying->end = end;
	return 0;
}

/* A page that was never touched is left out, and is not made to exist. */
static long copy_stack_page(__u32 index, struct stack_copying *copying)
{
	__u64 page = copying->page + (__u64)index * STACK_PAGE, fill = ring_fill();
	struct stack_record *record;

	if (page >= copying->end || fill >= HIT_LIMIT + state.ring_bytes / 32)
		return 1;
	record = bpf_ringbuf_reserve(&ring, sizeof(*record) + STACK_PAGE, 0);
	if (!record)
		return 1;
	*record = (struct stack_record){ record_now(RECORD_STACK_COPY), copying->purpose, page };
	if (bpf_probe_read_user(record->bytes, STACK_PAGE, (void *)page))
		bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
	else
		bpf_ringbuf_submit(record, wake_flag(fill, 2 * STACK_PAGE));
	return 0;
}

static __noinline bool copy_stack(struct pt_regs *regs, enum stack_purpose purpose)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 page = registers_sp(regs) & -(__u64)STACK_PAGE, storage = thread_pointer(task);
	struct stack_copying copying = { page, page + MOST_STACK_BYTES, purpose };
	struct stack_record *record =
		bpf_ringbuf_reserve(&ring, sizeof(*record) + sizeof(*regs), 0);

	if (!record)
		return false;
	*record = (struct stack_record){ record_now(RECORD_STACK_COPY), purpose, 0 };
	bpf_probe_read_kernel(record->bytes, sizeof(*regs), regs);
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	/* This fails while mappings are being changed. A thread's storage is above its stack. */
	if (bpf_find_vma(task, page, note_stack_end, &copying, 0) &&
	    storage - page < MOST_STACK_BYTES)
		copying.end = storage + 1;
	bpf_loop(MOST_STACK_BYTES / STACK_PAGE, copy_stack_page, &copying, 0);
	return true;
}

/* The user registers as a BPF program sees them. Their layout is part of the kernel's ABI. */
#pragma once

struct pt_regs {
	unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	unsigned long orig_ax, ip, cs, flags, sp, ss;
};

#define registers_ip(regs) ((regs)->ip)
#define registers_sp(regs) ((regs)->sp)
#define registers_flags(regs) ((regs)->flags)
#define registers_call(regs) ((long)(regs)->orig_ax) /* negative outside a system call */

/* Just before a system call: its number and its first argument. */
#define registers_next_call(regs) ((__u32)(regs)->ax)
#define registers_next_argument(regs) ((regs)->di)

#define HAS_LINK_REGISTER 0
#define registers_link(regs) 0

/* Where a program hears of a page fault, and which word of its context is the address. */
#define FAULT_SECTION(kind) kind "/page_fault_user"
#define FAULT_ADDRESS 0

#define KERNEL_STACK_BYTES 16384

/* The system calls that the kernel's own uprobe trampolines make. */
#define is_probe_call(number) ((number) == 335 || (number) == 336)
#define is_foreign_call(task) ((task)->thread_info.status & 2)

#define thread_pointer(task) BPF_CORE_READ(task, thread.fsbase)

static __always_inline unsigned long registers_call_argument(struct pt_regs *regs, int index)
{
	unsigned long values[] = { regs->di, regs->si, regs->dx, regs->r10, regs->r8, regs->r9 };

	return values[index];
}

/* A general register by its number in instructions; 0 for any other number. */
static __always_inline unsigned long registers_general(struct pt_regs *regs, __u8 number)
{
	unsigned long values[] = { regs->ax,  regs->cx,	 regs->dx,  regs->bx, regs->sp,	 regs->bp,
				   regs->si,  regs->di,	 regs->r8,  regs->r9, regs->r10, regs->r11,
				   regs->r12, regs->r13, regs->r14, regs->r15 };
	__u64 index = number;

	asm volatile("" : "+r"(index)); /* or the verifier may see another copy checked than used */
	return index < 16 ? values[index] : 0;
}

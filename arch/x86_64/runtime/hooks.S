/*
 * What patches and compilers call. On entry to a hook the stack holds its return address, the word
 * that says what happened, and the red zone. Every register and flag is kept.
 */
#define LANDING_MARK endbr64
#include "arch/hooks.inc"

#define SAVED (6 * 8)
#define WORD (SAVED + 8)
#define ABOVE (WORD + 8 + HOOK_RED_ZONE)

/* A signal may arrive at any instruction, and its handler may walk or unwind the stack. */
.macro keep registers:vararg
.irp register, \registers
	push %\register
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset \register, 0
.endr
.endm

.macro give_back registers:vararg
.irp register, \registers
	pop %\register
	.cfi_adjust_cfa_offset -8
	.cfi_restore \register
.endr
.endm

.macro save
	keep rax, rcx, rdx, rsi, rdi
	lahf
	seto %al
	push %rax
	.cfi_adjust_cfa_offset 8
.endm

.macro restore_and_return
	.cfi_remember_state
	pop %rax
	.cfi_adjust_cfa_offset -8
	add $127, %al
	sahf
	give_back rdi, rsi, rdx, rcx, rax
	ret $(8 + HOOK_RED_ZONE)
	.cfi_restore_state
.endm

/* Leaves the record's `what` in rsi and its return address's place in rcx. */
.macro decode
	mov WORD(%rsp), %rsi
	mov %rsi, %rcx
	sar $HOOK_KIND_BITS, %rcx
	and $HOOK_KIND_MASK, %esi
	lea ABOVE(%rsp, %rcx, 8), %rcx
	mov %rcx, %rax
	shr $PLACE_SHIFT, %rax
	shl $HOOK_KIND_BITS, %rax
	or %rax, %rsi
.endm

/* A new thread, a new process and a thread that shares its storage all fail this. */
.macro check_thread otherwise
#ifdef INJECTED
#define THREAD(offset) SLOT_THREAD + offset(%rdi)
	rdfsbase %rdx
	mov %rdx, %rdi
	or $1, %rdx
	shr $SLOT_SHIFT, %rdi
	imul $SLOT_HASH, %edi, %edi
	shr $32 - SLOT_BITS, %edi
	shl $SLOT_SHIFT, %edi
	lea thread_slots(%rip), %rax
	add %rax, %rdi
1:	cmp (%rdi), %rdx
	je 2f
	cmpq $0, (%rdi)
	je \otherwise
	add $1 << SLOT_SHIFT, %rdi
	jmp 1b
2:	mov SLOT_ID_DISTANCE(%rdi), %rax
	mov SLOT_ID(%rdi, %rax), %eax
	cmp SLOT_ID(%rdi), %eax
	jne \otherwise
#else
#define THREAD(offset) %fs:offset(%rdi)
	mov thread@gottpoff(%rip), %rdi
#endif
	mov process(%rip), %rax
	cmp THREAD(0), %rax
	jne \otherwise
.endm

	.text
function runtime_returned
	save
	decode
	check_thread .Lslow
	mov THREAD(8), %rax
	cmp -8(%rax), %rsi
	jne .Lwrite
	restore_and_return
end runtime_returned

function runtime_record
	save
	decode
	check_thread .Lslow
.Lwrite:
	movzwl (%rcx), %ecx
	shl $16, %ecx
	rdtsc
	movzwl %dx, %edx
	or %ecx, %edx
	/* Without a lock, one instruction is still atomic to this thread's signal handlers. */
	mov $16, %ecx
	xadd %rcx, THREAD(8)
	test $(BLOCK_BYTES - BLOCK_HEADER), %ecx
	jz .Lslow
	mov %eax, (%rcx)
	mov %edx, 4(%rcx)
	mov %rsi, 8(%rcx)
	prefetchw 512(%rcx)
	restore_and_return
.Lslow:
	lea records_put_hook(%rip), %rax
/* Calls the C function in rax with the program's registers, its stack pointer and the word. */
.Lcall_c:
	keep r8, r9, r10, r11, rbp
	mov %rsp, %rbp
	.cfi_def_cfa_register rbp
	lea 8(%rbp), %rdi
	lea 40 + ABOVE(%rbp), %rsi
	mov 40 + WORD(%rbp), %edx
	and $-16, %rsp
	call *%rax
	mov %rbp, %rsp
	.cfi_def_cfa_register rsp
	give_back rbp, r11, r10, r9, r8
	restore_and_return
end runtime_record

.macro through_c name, handler
function \name
	save
	lea \handler(%rip), %rax
	jmp .Lcall_c
end \name
.endm

.macro call_hook hook, word
	lea -HOOK_RED_ZONE(%rsp), %rsp
	.cfi_adjust_cfa_offset HOOK_RED_ZONE
	push $\word
	.cfi_adjust_cfa_offset 8
	call \hook
	.cfi_adjust_cfa_offset -8 - HOOK_RED_ZONE
.endm

	common_entry_points __fentry__

function runtime_return
	ret
end runtime_return

/* Unwinders know a signal's frame by these very bytes, if they find no other description. */
	nop
	.globl runtime_signal_return
	.hidden runtime_signal_return
runtime_signal_return:
	movq $15, %rax
	syscall

	.p2align 4
	.globl thunks
	.hidden thunks
	.cfi_startproc simple
	.cfi_def_cfa rsp, 8
	.cfi_val_offset rsp, -8
	/* The return address is as far from the thunk's start as is stored THUNKS_SIZE past that. */
	.cfi_escape DW_CFA_expression, 16, 13, DW_OP_breg_rip, 0
	.cfi_escape DW_OP_const1s, -THUNK_BYTES & 0xff, DW_OP_and, DW_OP_dup
	.cfi_escape DW_OP_const2u, THUNKS_SIZE & 0xff, THUNKS_SIZE >> 8, DW_OP_plus
	.cfi_escape DW_OP_deref_size, 4, DW_OP_plus
	.fill THUNK_BYTES, 1, 0xcc
thunks:
	.rept THUNK_COUNT
	call thunk_return
	.fill THUNK_BYTES - 5, 1, 0xcc
	.endr
	.cfi_endproc
	thunk_distances

function thunk_return
	keep rax, rcx
	mov 16(%rsp), %rax
	mov THUNKS_SIZE - 5(%rax), %ecx
	mov -5(%rax, %rcx), %rax
	mov %rax, 16(%rsp)
	give_back rcx, rax
	call_hook runtime_record, HOOK_RETURN
	ret
end thunk_return

	.section .note.GNU-stack, "", @progbits

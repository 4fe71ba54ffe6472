/*
 * What patches and compilers call. On entry to a hook, w16 holds the word that says what happened,
 * and the stack the program's x16 and x30. So the return address lies where x86-64 would have it,
 * and that place is the stack pointer that is reported. Every other register and flag is kept.
 */
#define LANDING_MARK hint #34 /* bti c */
#include "arch/hooks.inc"

#define SAVED 48
#define ABOVE (SAVED + 8)
#define MORE_SAVED 160

/* A signal may arrive at any instruction, and its handler may walk or unwind the stack. */
.macro save
	stp x0, x1, [sp, #-SAVED]!
	.cfi_def_cfa_offset SAVED
	stp x2, x3, [sp, #16]
	stp x17, x30, [sp, #32]
	.cfi_offset x30, -8
.endm

.macro restore_and_return
	.cfi_remember_state
	ldp x17, x30, [sp, #32]
	ldp x2, x3, [sp, #16]
	ldp x0, x1, [sp], #SAVED
	.cfi_def_cfa_offset 0
	.cfi_restore x30
	ret
	.cfi_restore_state
.endm

/* Leaves the record's `what` in x1 and its return address's place in x2. */
.macro decode
	sbfx x2, x16, #HOOK_KIND_BITS, #32 - HOOK_KIND_BITS
	add x2, sp, x2, lsl #3
	add x2, x2, #ABOVE
	lsr x1, x2, #PLACE_SHIFT
	lsl x1, x1, #HOOK_KIND_BITS
	bfxil x1, x16, #0, #HOOK_KIND_BITS
.endm

/*
 * A new thread, a new process and a thread that shares its storage all fail this. It leaves the
 * cursor's address in x0. Like the rest of the fast path, it sets no flags.
 */
.macro check_thread otherwise
#ifdef INJECTED
	mrs x30, tpidr_el0
	lsr x0, x30, #SLOT_SHIFT
	orr x30, x30, #1
	movz w3, #SLOT_HASH & 0xffff
	movk w3, #SLOT_HASH >> 16, lsl #16
	mul w0, w0, w3
	lsr w0, w0, #32 - SLOT_BITS
	adrp x3, thread_slots
	add x3, x3, #:lo12:thread_slots
	add x0, x3, x0, lsl #SLOT_SHIFT
2:	ldr x3, [x0]
	eor x17, x3, x30
	cbz x17, 3f
	cbz x3, \otherwise
	add x0, x0, #1 << SLOT_SHIFT
	b 2b
3:	ldr x3, [x0, #SLOT_ID_DISTANCE]
	ldr w17, [x0, #SLOT_ID]!
	ldr w3, [x0, x3]
	eor w3, w3, w17
	cbnz w3, \otherwise
	add x0, x0, #SLOT_THREAD - SLOT_ID
#else
	mrs x0, tpidr_el0
	adrp x3, :gottprel:thread
	ldr x3, [x3, #:gottprel_lo12:thread]
	add x0, x0, x3
#endif
	adrp x3, process
	ldr x3, [x3, #:lo12:process]
	ldr x17, [x0], #8
	eor x3, x3, x17
	cbnz x3, \otherwise
.endm

	.text
function runtime_returned
	save
	decode
	check_thread .Lslow
	ldr x3, [x0]
	ldur x3, [x3, #-8]
	eor x3, x3, x1
	cbnz x3, .Lwrite
	restore_and_return
end runtime_returned

function runtime_record
	save
	decode
	check_thread .Lslow
.Lwrite:
	ldr x3, [x2]
	mrs x2, cntvct_el0
	bfi x2, x3, #48, #16
	/* A signal between these two accesses makes the second one fail. */
1:	ldxr x3, [x0]
	add x17, x3, #16
	stxr w30, x17, [x0]
	cbnz w30, 1b
	and x17, x3, #BLOCK_BYTES - BLOCK_HEADER
	cbz x17, .Lslow
	str x2, [x3], #8
	stlr x1, [x3]
	prfm pstl1keep, [x3, #512]
	restore_and_return
.Lslow:
	adr x17, records_put_hook
/* Calls the C function in x17 with the program's registers, its stack pointer and the word. */
.Lcall_c:
	ldp x0, x1, [sp]
	ldp x2, x3, [sp, #16]
	sub sp, sp, #MORE_SAVED
	.cfi_adjust_cfa_offset MORE_SAVED
.macro transfer how
	\how x4, x5, [sp, #32]
	\how x6, x7, [sp, #48]
	\how x8, x9, [sp, #64]
	\how x10, x11, [sp, #80]
	\how x12, x13, [sp, #96]
	\how x14, x15, [sp, #112]
	\how x0, x1, [sp]
	\how x2, x3, [sp, #16]
.endm
	transfer stp
	mrs x0, nzcv
	stp x0, x18, [sp, #128]
	mov x0, sp
	add x1, sp, #MORE_SAVED + ABOVE
	mov w2, w16
	blr x17
	ldp x0, x18, [sp, #128]
	msr nzcv, x0
	transfer ldp
	add sp, sp, #MORE_SAVED
	.cfi_adjust_cfa_offset -MORE_SAVED
	stp x0, x1, [sp]
	stp x2, x3, [sp, #16]
	restore_and_return
end runtime_record

.macro through_c name, handler
function \name
	save
	adr x17, \handler
	b .Lcall_c
end \name
.endm

.macro call_hook hook, word
	stp x16, x30, [sp, #-16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x30, -8
	mov w16, #\word
	bl \hook
	ldp x16, x30, [sp], #16
	.cfi_def_cfa_offset 0
	.cfi_restore x30
.endm

	common_entry_points

/* It takes the place of a trampoline's rest. The function may have signed its return address. */
function runtime_return
	.cfi_def_cfa_offset 16
	.cfi_offset x30, -8
	ldp x16, x30, [sp], #16
	.cfi_def_cfa_offset 0
	.cfi_restore x30
	hint #7 /* xpaclri */
	ret
end runtime_return

/* Unwinders know a signal's frame by these very bytes, if they find no other description. */
	nop
	.globl runtime_signal_return
	.hidden runtime_signal_return
runtime_signal_return:
	mov x8, #139
	svc #0

function runtime_copy_vectors
	stp q0, q1, [x0]
	stp q2, q3, [x0, #32]
	stp q4, q5, [x0, #64]
	stp q6, q7, [x0, #96]
	ret
end runtime_copy_vectors

#define HWCAP_SVE_BIT 22
#define HWCAP2_SME_BIT 23
#define EBUSY 16

	.arch_extension sve

/* They lie from sp up: 16 predicates in the room of two vectors, and then the vectors. */
.macro scalable how
.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
	\how p\n, [sp, #\n, mul vl]
.endr
.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	\how z\n, [sp, #\n + 2, mul vl]
.endr
.endm

/* A system call drops what SVE adds to the registers, and would end SME's streaming mode. */
function runtime_system_call
	mov x8, x6
	adrp x9, runtime_capabilities
	add x9, x9, #:lo12:runtime_capabilities
	ldp x9, x10, [x9]
	tbz x10, #HWCAP2_SME_BIT, 1f
	mrs x10, s3_3_c4_c2_2 /* svcr */
	tbz x10, #0, 1f
	mov x0, #-EBUSY
	ret
1:	tbnz x9, #HWCAP_SVE_BIT, 2f
	svc #0
	ret
2:	stp x29, x30, [sp, #-16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x29, -16
	.cfi_offset x30, -8
	mov x29, sp
	.cfi_def_cfa_register x29
	addvl sp, sp, #-17
	addvl sp, sp, #-17
	scalable str
	svc #0
	scalable ldr
	mov sp, x29
	ldp x29, x30, [sp], #16
	.cfi_def_cfa sp, 0
	.cfi_restore x29
	.cfi_restore x30
	ret
end runtime_system_call

	.pushsection .bss
	.p2align 4
	.globl runtime_capabilities
	.hidden runtime_capabilities
runtime_capabilities:
	.zero 16
	.popsection

/* The compiler calls these two even in freestanding code. They must use no vector register. */
function memcpy
	b 2f
1:	sub x2, x2, #1
	ldrb w3, [x1, x2]
	strb w3, [x0, x2]
2:	cbnz x2, 1b
	ret
end memcpy

function memset
	b 2f
1:	sub x2, x2, #1
	strb w1, [x0, x2]
2:	cbnz x2, 1b
	ret
end memset

/*
 * x30 points into the thunk, perhaps with a signature. The return address is as far from the
 * thunk's start as is stored THUNKS_SIZE past that.
 */
.macro describe_thunks above
	.cfi_startproc simple
	.cfi_def_cfa sp, \above
	.cfi_val_offset sp, -\above
	.cfi_escape DW_CFA_expression, 30, 20, DW_OP_breg_x30, 0
	.cfi_escape DW_OP_const8u, -THUNK_BYTES & 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0, 0
	.cfi_escape DW_OP_and, DW_OP_dup
	.cfi_escape DW_OP_const2u, THUNKS_SIZE & 0xff, THUNKS_SIZE >> 8, DW_OP_plus
	.cfi_escape DW_OP_deref_size, 4, DW_OP_plus
.endm

	.p2align 4
	.globl thunks
	.hidden thunks
	/* The first leads to a signal's frame, which libgcc takes to begin at the frame address. */
	describe_thunks 0
	.fill THUNK_BYTES, 1, 0
thunks:
	bl thunk_return
	.cfi_endproc
	describe_thunks 8
	.rept THUNK_COUNT - 1
	udf #0
	bl thunk_return
	.endr
	udf #0
	.cfi_endproc
	thunk_distances

/* The library function was reached through a stub, which is free to change x16. */
function thunk_return
	ldr w16, [x30, #THUNKS_SIZE - 4]
	add x16, x16, x30
	ldur x30, [x16, #-4]
	call_hook runtime_record, HOOK_RETURN
	ret
end thunk_return

	.section .note.GNU-stack, "", %progbits

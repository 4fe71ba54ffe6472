/* arch/x86_64/traits.h says what these mean. */
#pragma once

#define HAS_LINK_REGISTER 1
#define LINK_REGISTER_BIT (1U << 30)
#define CALLEE_SAVED 0x3ff80000U /* x19 to x29 */
#define BUILDS_ADDRESSES 1
#define READS_SWITCH_TABLES 0
#define HAS_IDIOMS 0
#define SPLIT_STACK_REGISTERS 0U

/* Any instruction has room for a jump, so none ever needs a short one. */
#define LONGEST_CALL 4
#define LONG_JUMP 4
#define SHORT_JUMP 4
#define XRAY_SLED 32

/* Conditional branches count as short. */
#define SHORT_BACK (1 << 20)
#define SHORT_AHEAD (1 << 20)

#define DWARF_FIRST_VECTOR 64
#define UNWIND_REGISTERS 33
#define UNWIND_FRAME_POINTER 29
#define UNWIND_RETURN_ADDRESS 30
#define UNWIND_STACK_POINTER 31
#define UNWIND_IP 32

#define CURSOR_STACK_POINTER 264

/* A structure of four vectors. */
#define LARGEST_IN_REGISTERS 64

/* What glibc has the kernel expect before the abort handler of a restartable sequence. */
#define RSEQ_SIGNATURE 0xd428bc00

/* Signal handlers return into the vDSO, which takes no probe. */
#define SIGNAL_CONTEXT_DEPTH 0

#define RESULT_POINTER_REGISTERS 0 /* it goes in x8, which no argument does */
#define LARGEST_PAGE 65536UL

/* Addresses have 48 bits, and the stack pointer is a multiple of 16. */
#define PLACE_SHIFT 4

/* do_el0_svc, el0_svc_common, invoke_syscall, __arm64_sys_NAME and __do_sys_NAME */
#define GATE_DEPTH 5

#define OWN_NEWER_CALLS

#define RELOCATION_TYPE(name) R_AARCH64_##name
#define ABSOLUTE_RELOCATION R_AARCH64_ABS64

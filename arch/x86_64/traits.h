#pragma once

/* Whether a call leaves its return address in a register, and that register's bit. */
#define HAS_LINK_REGISTER 0
#define LINK_REGISTER_BIT 0U

/* The registers that a call leaves alone: rbx, rbp, and r12 to r15. */
#define CALLEE_SAVED 0xf028U

/* Whether an address is put together from a page and an offset, by two instructions. */
#define BUILDS_ADDRESSES 0

/* Whether the planner can read the tables of switch statements. */
#define READS_SWITCH_TABLES 1

/* Whether the code may have the idioms of arch/idioms.h, which are defined only then. */
#define HAS_IDIOMS 1

/* The registers in which a split-stack prologue gives __morestack its sizes, one bit each. */
#define SPLIT_STACK_REGISTERS (1U << 10 | 1U << 11)

/* Lengths of code, in bytes. */
#define LONGEST_CALL 7
#define LONG_JUMP 5
#define SHORT_JUMP 2
#define XRAY_SLED 11

/* How far a short jump reaches, from its own address. */
#define SHORT_BACK 126
#define SHORT_AHEAD 129

/* Registers have their numbers in call-frame information. The last is the instruction pointer. */
#define DWARF_FIRST_VECTOR 17
#define UNWIND_REGISTERS 17
#define UNWIND_FRAME_POINTER 6
#define UNWIND_STACK_POINTER 7
#define UNWIND_IP 16
#define UNWIND_RETURN_ADDRESS UNWIND_IP

/* In a cursor of LLVM's libunwind. */
#define CURSOR_STACK_POINTER 72

/* Scalars beyond this offset need not be added to a shape: they change nothing. */
#define LARGEST_IN_REGISTERS 16

/* How many argument registers the address of a result in memory takes. */
#define RESULT_POINTER_REGISTERS 1

#define LARGEST_PAGE 4096UL

/* A record has 44 bits for a place on the stack, so it leaves out these low ones. */
#define PLACE_SHIFT 3

#define HOOK_RED_ZONE 128

/*
 * How many words above the stack pointer of a returning signal handler the context has its stack
 * pointer, and then its instruction pointer; 0 where handlers return to code that takes no probe.
 */
#define SIGNAL_CONTEXT_DEPTH 20

/* What glibc has the kernel expect before the abort handler of a restartable sequence. */
#define RSEQ_SIGNATURE 0x53053053

/* How many functions, such as x64_sys_call and __x64_sys_write, lead into a system call at most. */
#define GATE_DEPTH 2

/* System calls that the headers may be too old for, and that other processors number otherwise. */
#define OWN_NEWER_CALLS [335] = "uretprobe", [336] = "uprobe",

#define RELOCATION_TYPE(name) R_X86_64_##name
#define ABSOLUTE_RELOCATION R_X86_64_64

/* What the mcount runtime needs of the processor. It calls no library. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/ucontext.h>

#include "arch/abi/recipe.h"
#include "arch/traits.h"
#include "mcount-compat/abi/runtime_abi.h"

/* As hooks.S has stored them. A change to an argument takes effect. */
struct saved_registers {
	uint64_t x[8];
};

static inline uint64_t *machine_argument(struct saved_registers *registers, int index)
{
	return &registers->x[index];
}

static inline uint64_t *machine_seventh_argument(struct saved_registers *registers,
						 uint64_t *sp __attribute__((unused)))
{
	return &registers->x[6];
}

void runtime_return(void) __attribute__((visibility("hidden")));

/* Has an intercepted function return at once. Like a thunk, that changes a return address. */
static inline void machine_return(struct saved_registers *registers, uint64_t *sp, uint64_t result)
{
	registers->x[0] = result;
	sp[-2] = (uintptr_t)runtime_return;
}

/* By its number in instructions. Only the registers of arguments are at hand. */
static inline bool machine_general(const struct saved_registers *registers, unsigned number,
				   __u64 *word)
{
	if (number >= sizeof(registers->x) / sizeof(*registers->x))
		return false;
	*word = registers->x[number];
	return true;
}

void runtime_copy_vectors(uint64_t vectors[8][2]) __attribute__((visibility("hidden")));

/* The low bits of a vector register, or the long double in it as a double. */
static inline bool machine_real(bool extended, unsigned number, __u64 *word)
{
	uint64_t vectors[8][2];
	const uint64_t *halves = vectors[number % 8];

	runtime_copy_vectors(vectors);
	*word = extended ?
			narrow_to_double(halves[1] >> 48, halves[1] << 16 >> 12 | halves[0] >> 60) :
			halves[0];
	return true;
}

/* What a trampoline keeps behind its call to a hook, and behind the jump that passes over it. */
static inline const void *machine_hook_data(const uint64_t *sp)
{
	return (const uint32_t *)sp[-2] + 2;
}

/* The rest of an intercepted function, as one that can be called. */
static inline uint64_t machine_reentry(const uint64_t *sp)
{
	return (uintptr_t)machine_hook_data(sp);
}

/* Stores what a walk from this frame needs, where the kernel's struct pt_regs has it. */
static inline __attribute__((always_inline)) void machine_save_frame(uint64_t *words)
{
	asm volatile("stp x19, x20, [%0, #152]; stp x21, x22, [%0, #168]\n"
		     "stp x23, x24, [%0, #184]; stp x25, x26, [%0, #200]\n"
		     "stp x27, x28, [%0, #216]; stp x29, x30, [%0, #232]\n"
		     "mov x16, sp; adr x17, .; stp x16, x17, [%0, #248]"
		     :
		     : "r"(words)
		     : "x16", "x17", "memory");
}

#pragma GCC visibility push(hidden)

/* In hooks.S, which needs to know which vector extensions there are. */
extern uint64_t runtime_capabilities[2];

/* Returns a negative errno on failure, and leaves the program's errno and vectors alone. */
long runtime_system_call(long a, long b, long c, long d, long e, long f, long number);

#pragma GCC visibility pop

static inline __attribute__((always_inline)) uint64_t machine_stack_pointer(void)
{
	uint64_t sp;

	asm volatile("mov %0, sp" : "=r"(sp) : : "memory");
	return sp;
}

/* Whether a signal handler gets its context even without SA_SIGINFO. */
#define MACHINE_ALWAYS_PASSES_CONTEXT false

static inline uint64_t *machine_context_ip(ucontext_t *context)
{
	return (uint64_t *)&context->uc_mcontext.pc;
}

static inline uint64_t *machine_context_sp(ucontext_t *context)
{
	return (uint64_t *)&context->uc_mcontext.sp;
}

/* Where the return address is, if the context is at a function's first instruction. */
static inline uint64_t *machine_context_return_address(ucontext_t *context)
{
	return (uint64_t *)&context->uc_mcontext.regs[30];
}

/* From AT_HWCAP and AT_HWCAP2. */
static inline void machine_start(uint64_t capabilities, uint64_t more)
{
	runtime_capabilities[0] = capabilities;
	runtime_capabilities[1] = more;
}

static inline long machine_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	return runtime_system_call(a, b, c, d, e, f, number);
}

/* Adds in one step as far as the thread's own signal handlers can tell, without a barrier. */
static inline uint64_t machine_add_locally(uint64_t *word, uint64_t amount)
{
	uint64_t old;

	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	old = __atomic_fetch_add(word, amount, __ATOMIC_RELAXED);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return old;
}

static inline void machine_copy(void *to, const void *from, uint64_t size)
{
	__builtin_memcpy(to, from, size);
}

/* Lets every processor fetch the instructions that have just been written. */
static inline void machine_publish_code(uint64_t start, uint64_t size)
{
	uint64_t caches, data_line, code_line;

	asm("mrs %0, ctr_el0" : "=r"(caches));
	data_line = 4ULL << (caches >> 16 & 15);
	code_line = 4ULL << (caches & 15);
	for (uint64_t at = start & -data_line; at < start + size; at += data_line)
		asm volatile("dc cvau, %0" : : "r"(at) : "memory");
	asm volatile("dsb ish" : : : "memory");
	for (uint64_t at = start & -code_line; at < start + size; at += code_line)
		asm volatile("ic ivau, %0" : : "r"(at) : "memory");
	asm volatile("dsb ish; isb" : : : "memory");
}

/* The C library's block ends at the thread pointer, and has at least this size. */
static inline const char *machine_thread_block(void)
{
	return (const char *)__builtin_thread_pointer() - 0x700;
}

static inline uint64_t machine_thread_pointer(void)
{
	uint64_t pointer;

	asm volatile("mrs %0, tpidr_el0" : "=r"(pointer));
	return pointer;
}

/* Where any C library keeps a thread's id. */
#define MACHINE_THREAD_BLOCK_LIES_ABOVE false
#define MACHINE_THREAD_BLOCK_BYTES 2048

static inline uint64_t machine_cycles(void)
{
	uint64_t count;

	asm volatile("mrs %0, cntvct_el0" : "=r"(count));
	return count;
}

/* No register has the CPU's number. */
static inline bool machine_cpu(__u64 *number __attribute__((unused)))
{
	return false;
}

static inline void machine_pause(void)
{
	asm volatile("yield");
}

/*
 * The thunks' call-frame information takes a signature to lie above bit 47. A guarded control stack
 * lets no return address change.
 */
static inline bool machine_has_thunks(void)
{
	register uint64_t link asm("x30") = 1ULL << 47, unguarded asm("x16") = 1;

	asm("hint #7" : "+r"(link)); /* xpaclri */
	asm volatile("hint #40" : "+r"(unguarded)); /* chkfeat */
	return link && unguarded;
}

/* The first is for the return from a signal handler: mov x8, #SYS_rt_sigreturn. */
static inline uint64_t machine_choose_thunk(uint64_t address, uint64_t hash)
{
	return *(const uint32_t *)address == 0xd2801168 ? 0 : 1 + hash % (THUNK_COUNT - 1);
}

/* How far a trampoline may be from the code that it serves. */
#define MACHINE_REACH 0x7ff0000UL

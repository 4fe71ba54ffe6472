/* What the mcount runtime needs of the processor. It calls no library. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/ucontext.h>

#include "arch/abi/recipe.h"
#include "arch/traits.h"
#include "mcount-compat/abi/runtime_abi.h"

/* As hooks.S has pushed them. A change to an argument takes effect. */
struct saved_registers {
	uint64_t r11, r10, r9, r8, flags, rdi, rsi, rdx, rcx, rax;
};

static inline uint64_t *machine_argument(struct saved_registers *registers, int index)
{
	uint64_t *const arguments[] = { &registers->rdi, &registers->rsi, &registers->rdx,
					&registers->rcx, &registers->r8,  &registers->r9 };

	return arguments[index];
}

static inline uint64_t *
machine_seventh_argument(struct saved_registers *registers __attribute__((unused)), uint64_t *sp)
{
	return sp + 1;
}

void runtime_return(void) __attribute__((visibility("hidden")));

/* Has an intercepted function return at once. Like a thunk, that changes a return address. */
static inline void machine_return(struct saved_registers *registers, uint64_t *sp, uint64_t result)
{
	registers->rax = result;
	sp[-HOOK_RED_ZONE / 8 - 2] = (uintptr_t)runtime_return;
}

/* By its number in instructions. Only the registers that a call may change are at hand. */
static inline bool machine_general(const struct saved_registers *registers, unsigned number,
				   __u64 *word)
{
	const uint64_t *const places[] = {
		&registers->rax,       &registers->rcx, &registers->rdx,
		[6] = &registers->rsi, &registers->rdi, &registers->r8,
		&registers->r9,	       &registers->r10, &registers->r11
	};

	if (number >= sizeof(places) / sizeof(*places) || !places[number])
		return false;
	*word = *places[number];
	return true;
}

/* The bits of a vector register, or of the top x87 one as a double. It changes none of them. */
static inline bool machine_real(bool extended, unsigned number, __u64 *word)
{
	struct {
		uint64_t control[4], x87[8][2], vectors[16][2], unused[12];
	} state __attribute__((aligned(16)));

	asm volatile("fxsave64 %0" : "=m"(state));
	*word = extended ? narrow_to_double(state.x87[0][1], state.x87[0][0] << 1 >> 12) :
			   state.vectors[number % 16][0];
	return true;
}

/* Where a hook returns to: the rest of its trampoline, which can be called. */
static inline uint64_t machine_reentry(const uint64_t *sp)
{
	return sp[-HOOK_RED_ZONE / 8 - 2];
}

/* What a trampoline keeps behind its call to a hook, and behind the jump that passes over it. */
static inline const void *machine_hook_data(const uint64_t *sp)
{
	return (const char *)machine_reentry(sp) + 5;
}

/* Stores what a walk from this frame needs, where the kernel's struct pt_regs has it. */
static inline __attribute__((always_inline)) void machine_save_frame(uint64_t *words)
{
	asm volatile("mov %%r15, 0(%0); mov %%r14, 8(%0); mov %%r13, 16(%0); mov %%r12, 24(%0)\n"
		     "mov %%rbp, 32(%0); mov %%rbx, 40(%0); mov %%rsp, 152(%0)\n"
		     "lea 0(%%rip), %%rax; mov %%rax, 128(%0)"
		     :
		     : "r"(words)
		     : "rax", "memory");
}

static inline __attribute__((always_inline)) uint64_t machine_stack_pointer(void)
{
	uint64_t sp;

	asm volatile("mov %%rsp, %0" : "=r"(sp) : : "memory");
	return sp;
}

/* Whether a signal handler gets its context even without SA_SIGINFO. */
#define MACHINE_ALWAYS_PASSES_CONTEXT true

static inline uint64_t *machine_context_ip(ucontext_t *context)
{
	return (uint64_t *)&context->uc_mcontext.gregs[REG_RIP];
}

static inline uint64_t *machine_context_sp(ucontext_t *context)
{
	return (uint64_t *)&context->uc_mcontext.gregs[REG_RSP];
}

/* Where the return address is, if the context is at a function's first instruction. */
static inline uint64_t *machine_context_return_address(ucontext_t *context)
{
	return (uint64_t *)*machine_context_sp(context);
}

static inline void machine_start(uint64_t capabilities __attribute__((unused)),
				 uint64_t more __attribute__((unused)))
{
}

/* Returns a negative errno on failure, and leaves the program's errno alone. */
static inline long machine_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 asm("r10") = d, r8 asm("r8") = e, r9 asm("r9") = f;

	asm volatile("syscall"
		     : "+a"(number)
		     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
		     : "rcx", "r11", "memory");
	return number;
}

/* Adds in one step as far as the thread's own signal handlers can tell, without a bus lock. */
static inline uint64_t machine_add_locally(uint64_t *word, uint64_t amount)
{
	asm volatile("xadd %0, %1" : "+r"(amount), "+m"(*word) : : "cc", "memory");
	return amount;
}

static inline void machine_copy(void *to, const void *from, uint64_t size)
{
	asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

/* x86-64 keeps its instruction caches coherent. */
static inline void machine_publish_code(uint64_t start __attribute__((unused)),
					uint64_t size __attribute__((unused)))
{
}

static inline const char *machine_thread_block(void)
{
	const char *block;

	asm("mov %%fs:0, %0" : "=r"(block));
	return block;
}

/* Unlike the above, this needs no C library to have set it. */
static inline uint64_t machine_thread_pointer(void)
{
	uint64_t pointer;

	asm volatile("rdfsbase %0" : "=r"(pointer));
	return pointer;
}

/* Where any C library keeps a thread's id. */
#define MACHINE_THREAD_BLOCK_LIES_ABOVE true
#define MACHINE_THREAD_BLOCK_BYTES 1024

static inline uint64_t machine_cycles(void)
{
	return __builtin_ia32_rdtsc();
}

/* Linux keeps each CPU's number in the limit of this segment, for its vDSO. */
static inline bool machine_cpu(__u64 *number)
{
	uint32_t limit = UINT32_MAX;

	asm volatile("lsl %1, %0" : "+r"(limit) : "r"(15 * 8 + 3) : "cc");
	*number = limit & 0xfff;
	return limit != UINT32_MAX;
}

static inline void machine_pause(void)
{
	__builtin_ia32_pause();
}

/* A shadow stack lets no return address change. Without one, rdssp does nothing. */
static inline bool machine_has_thunks(void)
{
	uint64_t shadow_stack = 0;

	asm volatile("rdsspq %0" : "+r"(shadow_stack));
	return !shadow_stack;
}

static inline uint64_t machine_choose_thunk(uint64_t address __attribute__((unused)), uint64_t hash)
{
	return hash % THUNK_COUNT;
}

/* How far a trampoline may be from the code that it serves. */
#define MACHINE_REACH 0x7fff0000UL

/* What the mcount runtime needs of the processor. It calls no library. */
#pragma once

#include <stdint.h>

/* As hooks.S has pushed them. A change to an argument takes effect. */
struct saved_registers {
	uint64_t r11, r10, r9, r8, flags, rdi, rsi, rdx, rcx, rax;
};

static inline uint64_t *machine_argument(struct saved_registers *registers, int index)
{
	uint64_t *const arguments[] = { &registers->rdi, &registers->rsi, &registers->rdx,
					&registers->rcx };

	return arguments[index];
}

/* Returns a negative errno on failure, and leaves the program's errno alone. */
static inline long machine_syscall(long number, long a, long b, long c, long d, long e)
{
	register long r10 asm("r10") = d, r8 asm("r8") = e, r9 asm("r9") = 0;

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

static inline const char *machine_thread_block(void)
{
	const char *block;

	asm("mov %%fs:0, %0" : "=r"(block));
	return block;
}

static inline uint64_t machine_cycles(void)
{
	return __builtin_ia32_rdtsc();
}

static inline void machine_pause(void)
{
	__builtin_ia32_pause();
}

/* How far a trampoline may be from the code that it serves. */
#define MACHINE_REACH 0x7fff0000UL

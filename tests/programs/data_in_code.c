/*
 * Each scenario reads bytes of its own code in another way, and prints a sum of them. The linker
 * must drop the others, since each would protect the bytes for all.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "scenario.h"

/* Every byte of this would take a probe or a patch, if it were code. */
#define BYTES ".byte 0x55, 0x53, 0x90, 0x90, 0x90, 0x90, 0x90, 0x90, 0x5b, 0x5d, 0xc3, 0x90\n"
#define SIZE 12
#define FUNCTION(name, text)                                                           \
	__asm__(".text\n.p2align 4\n.globl " name "\n.type " name ", @function\n" name \
		":\n.cfi_startproc\n" text ".cfi_endproc\n.size " name ", . - " name "\n")

FUNCTION("table", BYTES);
FUNCTION("second_table", BYTES);
extern const unsigned char table[], second_table[];

static unsigned char copy[256];
static volatile int size = SIZE;

KEEP int show(void)
{
	unsigned sum = 0;

	for (size_t i = 0; i < sizeof(copy); i++)
		sum = sum * 31 + copy[i];
	printf("%x\n", sum);
	return 0;
}

int load(void)
{
	copy[0] = table[0];
	copy[1] = table[2];
	return show();
}

int indexed_load(void)
{
	for (int i = 0; i < size; i++)
		copy[i] = ((const volatile unsigned char *)table)[i];
	return show();
}

int biased_load(void)
{
	for (long i = 1; i <= size; i++)
		copy[i] = ((const volatile unsigned char *)table)[i - 1];
	return show();
}

int inline_copy(void)
{
	__builtin_memcpy(copy, table, 8);
	return show();
}

int library_copy(void)
{
	memcpy(copy, table, size);
	return show();
}

int comparison(void)
{
	copy[0] = !memcmp("\x55\x53\x90\x90\x90\x90\x90\x90\x5b\x5d\xc3\x90", table, size);
	return show();
}

int output(void)
{
	int ends[2];

	if (pipe(ends) || write(ends[1], table, SIZE) != read(ends[0], copy, SIZE))
		return 1;
	return show();
}

KEEP void take(const unsigned char *from, const unsigned char *end)
{
	for (volatile unsigned char *to = copy; from < end;)
		*to++ = *from++;
}

int own_copy(void)
{
	take(table, table + size);
	return show();
}

int two_labels(void)
{
	take(table, second_table + 2);
	return show();
}

const unsigned char *volatile pointer;

KEEP void copy_from_variable(void)
{
	memcpy(copy, pointer, size);
}

int through_variable(void)
{
	pointer = table;
	copy_from_variable();
	return show();
}

KEEP const unsigned char *get(void)
{
	const unsigned char *volatile found = table;

	return found;
}

int through_result(void)
{
	memcpy(copy, get(), size);
	return show();
}

struct stencil {
	const char *name;
	const unsigned char *code;
};

KEEP void emit(const struct stencil *stencil, int at)
{
	memcpy(copy + at, stencil->code, size);
}

int through_table(void)
{
	static struct stencil stencils[] = { { "first", table }, { "second", second_table } };

	for (int i = 0; i < size / 6; i++)
		emit(&stencils[i], SIZE * i);
	return show();
}

FUNCTION("host", "push %rbx\n call show\n jmp 1f\n"
		 "inner_start:\n" BYTES ".byte 0x48, 0xb8\ninner_end:\n"
		 "1: call show\n pop %rbx\n ret\n");
extern const unsigned char inner_start[], inner_end[];
int host(void);

int inner_template(void)
{
	memcpy(copy, inner_start, inner_end - inner_start);
	return host();
}

FUNCTION("pushes", "push %rbx\n call 1f\n" BYTES "1: pop %rdi\n lea 12(%rdi), %rsi\n"
		   "call take\n call show\n pop %rbx\n ret\n");
int pushes(void);

int behind_own_call(void)
{
	sink = pushes();
	return 0;
}

/* It copies what follows the call to it, and returns behind that. */
FUNCTION("take_inline", "mov (%rsp), %rdi\n lea 12(%rdi), %rsi\n mov %rsi, (%rsp)\n jmp take\n");
FUNCTION("passes", "push %rbx\n call take_inline\n" BYTES "call show\n pop %rbx\n ret\n");
int passes(void);

int behind_call(void)
{
	sink = passes();
	return 0;
}

KEEP int twice(int number)
{
	return 2000 * number + 2;
}

/* The function runs both where it is and as a copy. */
int called_and_copied(void)
{
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(page, (const void *)twice, 2L * size);
	mprotect(page, 4096, PROT_READ | PROT_EXEC);
	copy[0] = twice(size) + twice(size + 1) == ((int (*)(int))page)(2 * size + 1) + 2;
	return show();
}

static const void *job[2];

KEEP void handler(void)
{
	job[1] = copy;
}

/* Its %rbp points to a structure, whose field has changed by the time that it is read through. */
FUNCTION("run_job", "push %rbp\n .cfi_def_cfa_offset 16\n mov %rdi, %rbp\n"
		    "lea handler(%rip), %rax\n mov %rax, 8(%rbp)\n call *8(%rbp)\n"
		    "mov 8(%rbp), %rax\n movzbl (%rax), %eax\n"
		    "pop %rbp\n .cfi_def_cfa_offset 8\n ret\n");
int run_job(const void **fields);

int in_a_structure(void)
{
	return run_job(job);
}

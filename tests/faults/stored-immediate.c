// flags: -O2 -g
// expect: tune=1 setting=2
// A program changes the constant in one of its own instructions, by storing another constant.
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#define KEEP __attribute__((noipa))
asm(".text\n"
    ".type setting, @function\n"
    "setting: .cfi_startproc\n"
    ".byte 0xb8\n" /* mov $1, %eax */
    "immediate: .long 1\n"
    "ret\n"
    ".cfi_endproc\n"
    ".size setting, . - setting");
int setting(void);
extern int immediate __attribute__((visibility("hidden")));
KEEP int tune(void)
{
	if (mprotect((void *)((uintptr_t)&immediate & -4096), 4096,
		     PROT_READ | PROT_WRITE | PROT_EXEC))
		return 1;
	immediate = 42;
	return 0;
}
int main(void)
{
	if (setting() != 1 || tune() || setting() != 42)
		return 1;
	puts("ok");
	return 0;
}

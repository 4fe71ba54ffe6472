/* Functions that begin with nops that the kernel cannot probe, and then with the head of a loop. */
#include "scenario.h"

#define COUNT_DOWN(name, nops)                                                      \
	void name(int count);                                                       \
	__asm__(".text; .globl " #name "; .type " #name ", @function; " #name ":\n" \
		".cfi_startproc; .byte " nops "\n"                                  \
		"1: dec %edi; jg 1b; ret\n"                                         \
		".cfi_endproc; .size " #name ", . - " #name)

#define PATCH_ROOM "0x0f, 0x1f, 0x44, 0, 8"
#define ALIGNMENT "0x66, 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0"

COUNT_DOWN(with_room, PATCH_ROOM);
COUNT_DOWN(aligned, PATCH_ROOM ", " ALIGNMENT);

int main(void)
{
	/* A pointer rules out probing the calls instead. */
	void (*volatile functions[])(int) = { with_room, aligned };

	for (int i = 0; i < 4; i++) {
		functions[i % 2](3);
		WORK();
	}
	return 0;
}

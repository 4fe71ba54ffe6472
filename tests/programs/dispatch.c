/* Code with branch targets close to its entries and returns, where a patch has little room. */
#include <stdio.h>

#include "scenario.h"

LEAF(leaf)

static const unsigned char script[] = { 0, 1, 2, 1, 0, 2, 3, 2, 4 };

#define OPERATIONS(next) \
	next;            \
	increment:       \
	value++;         \
	next;            \
	twice:           \
	value *= 2;      \
	next;            \
	call:            \
	leaf();          \
	nothing:         \
	next;            \
	stop:            \
	return value

KEEP int by_address(const unsigned char *code, int value)
{
	static void *const labels[] = { &&increment, &&twice, &&call, &&nothing, &&stop };

	OPERATIONS(goto * labels[*code++]);
}

/* No relocation names these labels. */
KEEP int by_offset(const unsigned char *code, int value)
{
	static const int offsets[] = { 0, &&twice - &&increment, &&call - &&increment,
				       &&nothing - &&increment, &&stop - &&increment };

	OPERATIONS(goto * (&&increment + offsets[*code++]));
}

KEEP int by_switch(int choice, int value)
{
	switch (choice) {
	case 0:
		value++;
		/* fall through */
	case 1:
		value *= 2;
		/* fall through */
	case 2:
		return value;
	case 3:
		return -value;
	case 4:
		leaf();
		/* fall through */
	case 5:
		return 0;
	case 6:
		return ~value;
	default:
		__builtin_unreachable();
	}
}

/* Its loop begins at its third byte. */
int sum_down(int from);
asm(".text\n.type sum_down, @function\nsum_down:\n"
#ifdef __aarch64__
    "	mov w1, #0\n"
    "1:	add w1, w1, w0\n"
    "	subs w0, w0, #1\n"
    "	b.ne 1b\n"
    "	mov w0, w1\n"
#else
    "	xor %eax, %eax\n"
    "1:	add %edi, %eax\n"
    "	dec %edi\n"
    "	jnz 1b\n"
#endif
    "	ret\n"
    ".size sum_down, . - sum_down");

SCENARIO(branches)
{
	printf("%d %d %d\n", by_address(script, argc), by_offset(script, argc), sum_down(9 + argc));
	for (int i = 0; i < 7; i++)
		printf("%d\n", by_switch(i, 5));
	return 0;
}

/* Functions of one byte, with no padding to borrow. */
void tiny(void), tiny_by_pointer(void);
asm(".text\n"
    ".irp name, tiny, tiny_by_pointer, tiny_neighbour\n"
    ".type \\name, @function\n"
    "\\name: ret\n"
    ".size \\name, . - \\name\n"
    ".endr");

SCENARIO(no_room)
{
	static void (*volatile pointer)(void) = tiny_by_pointer;

	tiny();
	pointer();
	tiny();
	leaf();
	return 0;
}

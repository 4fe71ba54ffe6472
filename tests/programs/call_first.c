/* The only room for the entry hook of `relay` is where its call is. */
#include <stdio.h>
#include <stdlib.h>

#define KEEP __attribute__((noipa))

__asm__(".text\n.type relay,@function\nrelay:\n.cfi_startproc\n"
	"push %rbx\n.cfi_adjust_cfa_offset 8\ncall *0x100(%rdi)\n"
	"pop %rbx\n.cfi_adjust_cfa_offset -8\nret\n.cfi_endproc\n.size relay,.-relay\n");
int relay(void *table);

KEEP int leaf(int number)
{
	return number + 1;
}

KEEP int middle(void)
{
	return leaf(atoi("1")) + 1;
}

int main(void)
{
	static void *table[] = { [0x100 / sizeof(void *)] = middle };
	int (*volatile pointer)(void *) = relay;

	printf("%d\n", pointer(table));
	return 0;
}

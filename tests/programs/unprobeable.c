/* Has a function whose bytes are no instructions. It is never called. */
#include "scenario.h"

__asm__(".text\n"
	".globl garbled\n"
	".type garbled, @function\n"
	"garbled: .byte 0x06, 0x07, 0x0e, 0x16\n"
	".size garbled, . - garbled\n");

void garbled(void);
void (*volatile within_reach)(void) = garbled;

LEAF(leaf)

int main(void)
{
	leaf();
	return 0;
}

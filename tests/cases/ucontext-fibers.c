// flags: -O2 -g
// expect: fiber=2 produce=8 give_way=8 resume=10
// Two fibers park inside traced frames, so returns do not come in last-in first-out order.
#include <stdio.h>
#include <string.h>
#include <ucontext.h>
#define KEEP __attribute__((noipa))
static ucontext_t boss, ctx[2];
static char stacks[2][256 << 10] __attribute__((aligned(64))), seen[64];
static int pos;
KEEP void give_way(int id)
{
	swapcontext(&ctx[id], &boss);
	seen[pos++] = '0' + id;
}
KEEP void produce(int id)
{
	seen[pos++] = 'a' + id;
	give_way(id);
	seen[pos++] = 'A' + id;
}
KEEP void fiber(int id)
{
	for (int i = 0; i < 4; i++)
		produce(id);
	seen[pos++] = '.';
}
KEEP void resume(int id)
{
	swapcontext(&boss, &ctx[id]);
	seen[pos++] = '|';
}
int main(void)
{
	for (int i = 0; i < 2; i++) {
		getcontext(&ctx[i]);
		ctx[i].uc_stack = (stack_t){ .ss_sp = stacks[i], .ss_size = sizeof stacks[i] };
		ctx[i].uc_link = &boss;
		makecontext(&ctx[i], (void (*)(void))fiber, 1, i);
	}
	for (int i = 0; i < 10; i++)
		resume(i & 1);
	if (strcmp(seen, "a|b|0Aa|1Bb|0Aa|1Bb|0Aa|1Bb|0A.|1B.|")) {
		printf("bad order %s\n", seen);
		return 1;
	}
	puts("ok");
	return 0;
}

/* A compiler that knows its callee may keep a value in any register across the call. */
#include <pthread.h>
#include <string.h>

#include "assembly.h"

#define CALLS 1500

struct state {
	unsigned long general[30], flags, unused, vectors[32][2];
} __attribute__((aligned(16)));

void call_bystander(const struct state *wanted, struct state *found);

asm(".macro each_register action\n"
    ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29\n"
    "\\action x\\n, [x30, #8 * \\n]\n"
    "\\action q\\n, [x30, #256 + 16 * \\n]\n"
    ".endr\n"
    "\\action q30, [x30, #256 + 16 * 30]\n"
    "\\action q31, [x30, #256 + 16 * 31]\n"
    ".endm\n"
    ".macro each_preserved action\n"
    ".irp n, 18,19,20,21,22,23,24,25,26,27,28,29,30\n"
    "\\action x\\n, [sp, #8 * (\\n - 17)]\n"
    ".endr\n"
    ".irp n, 8,9,10,11,12,13,14,15\n"
    "\\action d\\n, [sp, #8 * (\\n + 6)]\n"
    ".endr\n"
    ".endm");

FUNCTION(bystander, "mov x0, x0; ret");
FUNCTION(call_bystander, "sub sp, sp, #176; str x1, [sp]; each_preserved str\n"
			 "mov x30, x0; ldr x0, [x30, #240]; msr nzcv, x0; each_register ldr\n"
			 "bl bystander\n"
			 "ldr x30, [sp]; each_register str; mrs x0, nzcv; str x0, [x30, #240]\n"
			 "each_preserved ldr; add sp, sp, #176; ret");

static void *check(void *unused)
{
	for (unsigned long call = 0; call < CALLS; call++) {
		struct state wanted, found = { 0 };

		for (size_t i = 0; i < sizeof(wanted); i++)
			((unsigned char *)&wanted)[i] = call + 7 * i;
		wanted.flags = call % 16 << 28;
		wanted.unused = 0;
		call_bystander(&wanted, &found);
		CHECK(!memcmp(&wanted, &found, sizeof(found)));
	}
	return unused;
}

int main(void)
{
	pthread_t thread;

	check(NULL);
	return pthread_create(&thread, NULL, check, NULL) || pthread_join(thread, NULL);
}

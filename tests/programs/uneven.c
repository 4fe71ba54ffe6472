/* Functions of very different heat, which share returns and tail calls. It runs for each line. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "scenario.h"

LEAF(hot_leaf)
LEAF(cold_leaf)

KEEP void hot_middle(long round)
{
	if (round == 2900000)
		cold_leaf(); /* which returns to where every round passes */
	hot_leaf();
	WORK();
}

KEEP void hot_handler(void)
{
	WORK();
}

KEEP void cold_handler(void)
{
	usleep(2000);
	hot_leaf(); /* by a tail call */
}

KEEP void dispatch(void (*handler)(void))
{
	handler();
	WORK();
}

KEEP void outer(void)
{
	for (long round = 0; round < 3000000; round++) {
		hot_middle(round);
		dispatch(round == 2950000 ? cold_handler : hot_handler);
	}
}

KEEP void after(void)
{
	cold_leaf();
	WORK();
}

int main(void)
{
	dprintf(1, "%d\n", getpid());
	while (getchar() != EOF) {
		outer();
		after();
		dprintf(1, "done\n");
	}
	return 0;
}

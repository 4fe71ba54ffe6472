/* Calls library.c, which it is linked against. */
#include "scenario.h"

void library_serve(void (*callback)(void));

LEAF(callback)

int main(void)
{
	library_serve(callback);
	return 0;
}

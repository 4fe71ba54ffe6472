/* The program that shows long output on a terminal a page at a time. */
#pragma once

#include <sys/types.h>

struct pager {
	pid_t process; /* 0 if there is none */
	int fd; /* its input */
	const char *command;
};

/* Starts $PAGER, or else less. Leaves `process` 0 if there is no pager to be had. */
void pager_start(struct pager *pager);

/* Closes the pager's input and waits for the user to leave it. Fails if it could not be run. */
int pager_finish(struct pager *pager);

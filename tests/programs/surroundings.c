/* Prints what a program can see of its surroundings. */
#define _GNU_SOURCE
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

static void copy_lines(const char *path, const char *prefix)
{
	FILE *file = fopen(path, "r");
	char line[4096];

	while (fgets(line, sizeof(line), file))
		if (!strncmp(line, prefix, strlen(prefix)))
			fputs(line, stdout);
	fclose(file);
}

SCENARIO(streams)
{
	copy_lines("/dev/stdin", "");
	fputs("complaint\n", stderr);
	return 0;
}

SCENARIO(descriptors)
{
	for (int fd = 0; fd < 1024; fd++)
		if (fcntl(fd, F_GETFD) >= 0)
			printf("%d\n", fd);
	return 0;
}

SCENARIO(arguments)
{
	for (int i = 0; i < argc; i++)
		puts(argv[i]);
	return 0;
}

SCENARIO(environment)
{
	for (char **variable = environ; *variable; variable++)
		puts(*variable);
	return 0;
}

SCENARIO(process_state)
{
	static const char *const fields[] = { "Name",	"Umask",      "SigBlk",	 "SigIgn",
					      "SigCgt", "SigPnd",     "ShdPnd",	 "Threads",
					      "Cap",	"NoNewPrivs", "Seccomp", "Cpus_allowed" };

	for (size_t i = 0; i < sizeof(fields) / sizeof(*fields); i++)
		copy_lines("/proc/self/status", fields[i]);
	copy_lines("/proc/self/limits", "");
	printf("personality %d, nice %d\n", personality(0xffffffff), nice(0));
	printf("children %d\n", waitpid(-1, NULL, WNOHANG));
	return 0;
}

static int print_module(struct dl_phdr_info *module, size_t size, void *unused)
{
	puts(module->dlpi_name);
	return 0;
}

SCENARIO(modules)
{
	return dl_iterate_phdr(print_module, NULL);
}

/* Offsets within a page do not depend on where a module was loaded. */
KEEP void print_stack(int unused)
{
	void *frames[64];

	for (int i = 0, count = backtrace(frames, 64); i < count; i++)
		printf("%03lx\n", (unsigned long)frames[i] & 0xfff);
}

KEEP void descend(int levels, int (*bottom)(int))
{
	if (levels)
		descend(levels - 1, bottom);
	else
		bottom(SIGUSR1);
	WORK();
}

KEEP int print_directly(int unused)
{
	print_stack(0);
	return 0;
}

SCENARIO(stack_walk)
{
	signal(SIGUSR1, print_stack);
	descend(3, print_directly);
	descend(3, raise);
	return 0;
}

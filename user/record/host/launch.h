/* Starts the program, in the state that it would have got from uktrace's own parent. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>

/* The state that uktrace changes for itself, as the program is to inherit it. */
struct inheritance {
	sigset_t blocked;
	struct sigaction child_action;
	uint64_t ignored; /* a bit for each signal that --signal names; the program ignores it */
	struct rlimit files;
	char **environment;
	bool fixes_addresses;
};

struct launch {
	pid_t pid;
	int gate, outcome;
	int error; /* of its exec */
	long copied; /* at most so many KB of its peak memory are a copy of uktrace's */
};

/* Raises uktrace's own RLIMIT_NOFILE to the hard limit. The program keeps the original. */
void launch_raise_file_limit(void);

/* Looks a program up as the shell does. The path is the caller's to free. */
int launch_find(const char *name, char **path);

/* Forks a child that waits for launch_release(), and ends if uktrace does first. */
int launch_prepare(struct launch *launch, const char *path, char **command,
		   const struct inheritance *inheritance);
void launch_release(struct launch *launch);

bool launch_has_succeeded(struct launch *launch);

/* Once the child has ended without an exec: describes why. */
int launch_failure(struct launch *launch, const char *path);
void launch_close(struct launch *launch);

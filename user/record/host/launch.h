/* Starts the program, in the state that it would have got from uktrace's own parent. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>

/* What uktrace changes for itself. */
struct inheritance {
	sigset_t blocked;
	struct sigaction child_action;
	uint64_t ignored; /* a bit for each signal that is for uktrace, and must do nothing */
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

/* Lets uktrace have all the descriptors that it may. The program keeps the limit that it inherits.
 */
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

/*
 * The kernel types that the BPF programs read. Only the members in use are declared; libbpf finds
 * their real offsets in the running kernel's BTF.
 */
#pragma once

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct upid {
	int nr;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct task_struct {
	int pid;
	int tgid;
	unsigned int ptrace;
	struct pid *thread_pid;
	char comm[16];
	unsigned long sas_ss_sp;
	unsigned long sas_ss_size;
};

struct sigaction {
	void *sa_handler;
	unsigned long sa_flags;
	void *sa_restorer;
};

struct k_sigaction {
	struct sigaction sa;
};

struct kernel_siginfo;

#pragma clang attribute pop

/*
 * The kernel types that the BPF programs read. Only the members in use are declared; libbpf finds
 * their real offsets in the running kernel's BTF.
 */
#pragma once

#include <linux/types.h>

#define SIGKILL 9
#define SIGSTOP 19
#define CLONE_THREAD 0x10000
#define MREMAP_FIXED 2
#define MM_FILEPAGES 0
#define MM_ANONPAGES 1
#define MM_SHMEMPAGES 3
#define SIG_IGN 1
#define SIGNAL_STOP_STOPPED 1
#define SIGNAL_GROUP_EXIT 4
#define SA_ONSTACK 0x08000000
#define PF_EXITING 0x00000004
#define PF_IO_WORKER 0x00000010
#define PF_SIGNALED 0x00000400
#define PF_KTHREAD 0x00200000
#define JOBCTL_TRAP_STOP (1UL << 19)
#define TASK_INTERRUPTIBLE 0x1
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED 0x4
#define TASK_TRACED 0x8
#define TASK_NOLOAD 0x400
#define S_IFMT 0170000
#define S_IFIFO 0010000
#define S_IFSOCK 0140000
#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define TCP_SYN_SENT 2
#define RCV_SHUTDOWN 1
#define POLLIN 1
#define POLLOUT 4

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head {
	struct list_head *next;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

typedef struct {
	unsigned long sig[1];
} sigset_t;

struct percpu_counter {
	long long count;
};

struct vm_area_struct {
	unsigned long vm_end;
};

struct mm_struct {
	unsigned long total_vm, start_code, end_code, start_stack;
	struct file *exe_file;
	struct percpu_counter rss_stat[4];
};

/* Before Linux 6.2. */
struct mm_rss_stat {
	struct {
		long long counter;
	} count[4];
};

struct mm_struct___atomic {
	struct mm_rss_stat rss_stat;
};

struct inode {
	unsigned short i_mode;
	unsigned long i_ino;
};

struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct qstr d_name;
	struct dentry *d_parent;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	void *private_data;
};

struct pipe_inode_info {
	unsigned int head, tail, max_usage, readers, writers;
};

struct eventfd_ctx {
	__u64 count;
};

struct timerfd_ctx {
	__u64 ticks;
};

struct eventpoll {
	struct list_head rdllist;
};

struct epitem {
	struct list_head rdllink;
	struct {
		struct file *file;
		int fd;
	} ffd;
};

struct in6_addr {
	__u8 bytes[16];
};

struct sock_common {
	__u32 skc_daddr, skc_rcv_saddr;
	__u16 skc_dport, skc_num;
	unsigned short skc_family;
	unsigned char skc_state;
	struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
};

struct sk_buff_head {
	__u32 qlen;
};

struct sock {
	struct sock_common __sk_common; /* NOLINT: the name is the kernel's */
	struct sk_buff_head sk_receive_queue;
	__u32 sk_ack_backlog, sk_max_ack_backlog;
	int sk_err;
	__u8 sk_shutdown;
};

struct socket {
	struct sock *sk;
};

struct tcp_sock {
	__u64 first_tx_mstamp, tcp_mstamp;
};

struct sockaddr_un {
	char sun_path[108];
};

struct unix_address {
	int len;
	struct sockaddr_un name[1];
};

struct unix_sock {
	struct unix_address *addr;
	struct sock *peer;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct kernfs_node {
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

struct irqaction {
	const char *name;
};

struct thread_info {
	unsigned long flags;
	__u32 status;
};

struct sigpending {
	sigset_t signal;
};

struct signal_struct {
	unsigned int flags;
	int nr_threads, group_exit_code, group_stop_count;
	struct sigpending shared_pending;
};

struct thread_struct {
	unsigned long fsbase; /* x86-64 */
	struct {
		unsigned long tp_value; /* aarch64 */
	} uw;
};

struct task_struct {
	struct thread_info thread_info;
	struct thread_struct thread;
	void *stack;
	unsigned int flags;
	unsigned int __state; /* NOLINT: the name is the kernel's */
	int on_cpu, wake_cpu;
	unsigned long nvcsw, nivcsw;
	struct task_struct *group_leader;
	struct css_set *cgroups;
	struct files_struct *files;
	int pid;
	int tgid;
	int exit_code;
	unsigned int ptrace;
	unsigned long jobctl;
	unsigned int in_execve : 1;
	struct task_struct *parent;
	struct list_head children;
	struct pid *thread_pid;
	struct signal_struct *signal;
	sigset_t blocked;
	struct sigpending pending;
	struct mm_struct *mm;
	unsigned long min_flt, maj_flt;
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

#pragma clang attribute pop

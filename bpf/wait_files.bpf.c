/*
 * Describes the file that a task waits for, or that has become ready among those it polls. No lock
 * is held, so every read may fail or see an object that is being freed.
 */
#include <bpf/bpf_endian.h>

#include "bpf/short_waits.bpf.h"
#include "bpf/wait_stash.bpf.h"

#define MOST_PATH_STEPS 64

/* Nanoseconds after which a reply is late. */
#define LONG_SILENCE 2000000

/* The first bytes of the names of anonymous files, as a little-endian number. */
#define EVENTFD_NAME 0x6466746e6576655bULL
#define TIMERFD_NAME 0x646672656d69745bULL

#define member_of(object, type, member) ((void *)(object) + bpf_core_field_offset(type, member))
#define owner_of(part, type, member) ((type *)((void *)(part)-bpf_core_field_offset(type, member)))

enum readiness {
	NOT_READY,
	MAYBE_READY,
	READY,
};

struct path_walk {
	struct file_description *description;
	struct dentry *dentry;
	struct mount *mount;
};

struct poll_scan {
	const struct wait_stash *wait;
	__u32 found;
	bool is_ready, has_guess, has_several;
};

/* The length is kept in the description, where the verifier does not follow its every value. */
static long walk_up(__u32 step __attribute__((unused)), struct path_walk *walk)
{
	struct file_description *description = walk->description;
	struct dentry *dentry = walk->dentry, *parent = BPF_CORE_READ(dentry, d_parent);
	struct mount *mount = walk->mount;
	__u64 length = description->length;
	long size;

	if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		walk->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
		walk->mount = BPF_CORE_READ(mount, mnt_parent);
		if (walk->mount == mount)
			description->kind = FILE_PATH;
		return walk->mount == mount;
	}
	barrier_var(length); /* or older verifiers would see only a copy of it checked */
	if (parent == dentry || length > PATH_BYTES)
		return 1;
	size = bpf_probe_read_kernel_str(description->name + length, PATH_BYTES,
					 BPF_CORE_READ(dentry, d_name.name));
	if (size <= 0)
		return 1;
	description->length = length + size;
	walk->dentry = parent;
	return 0;
}

static __always_inline void describe_path(struct file_description *description, struct file *file)
{
	struct path_walk walk = { description, BPF_CORE_READ(file, f_path.dentry),
				  owner_of(BPF_CORE_READ(file, f_path.mnt), struct mount, mnt) };

	description->kind = FILE_CUT_PATH;
	bpf_loop(MOST_PATH_STEPS, walk_up, &walk, 0);
}

static __always_inline void describe_inet(struct file_description *description, struct sock *socket,
					  bool is_ipv6)
{
	struct sock_common *common = (void *)socket;

	description->local_port = BPF_CORE_READ(common, skc_num);
	description->remote_port = bpf_ntohs(BPF_CORE_READ(common, skc_dport));
	/* An accepted socket is a copy of its listener. */
	description->role = !description->remote_port		      ? SOCKET_LISTENING :
			    BPF_CORE_READ(socket, sk_max_ack_backlog) ? SOCKET_ACCEPTED :
									SOCKET_CONNECTED;
	if (!is_ipv6) {
		description->kind = FILE_IPV4;
		bpf_core_read(description->local, sizeof(__u32), &common->skc_rcv_saddr);
		bpf_core_read(description->remote, sizeof(__u32), &common->skc_daddr);
	} else if (bpf_core_field_exists(common->skc_v6_daddr)) {
		description->kind = FILE_IPV6;
		bpf_core_read(description->local, sizeof(description->local),
			      &common->skc_v6_rcv_saddr);
		bpf_core_read(description->remote, sizeof(description->remote),
			      &common->skc_v6_daddr);
	}
}

/* An accepted socket shares its listener's address. */
static __always_inline void describe_unix(struct file_description *description, struct sock *socket)
{
	struct unix_sock *own = (void *)socket, *peer = (void *)BPF_CORE_READ(own, peer);
	struct unix_address *address = BPF_CORE_READ(peer, addr);
	__u64 length;

	description->role = SOCKET_CONNECTED;
	if (!address) {
		address = BPF_CORE_READ(own, addr);
		description->role = peer ? SOCKET_ACCEPTED : SOCKET_LISTENING;
	}
	length = at_most(BPF_CORE_READ(address, len) - sizeof(short), PATH_BYTES);
	if (!address ||
	    bpf_probe_read_kernel(description->name, length,
				  member_of(address, struct unix_address, name) + sizeof(short)))
		return;
	description->kind = FILE_UNIX;
	description->length = length;
}

static __always_inline struct sock *socket_of(struct file *file)
{
	struct socket *socket = BPF_CORE_READ(file, private_data);

	return BPF_CORE_READ(socket, sk);
}

static __always_inline void describe_socket(struct file_description *description, struct file *file)
{
	struct sock *socket = socket_of(file);
	__u16 family = BPF_CORE_READ(socket, __sk_common.skc_family);

	description->kind = FILE_SOCKET;
	if (family == AF_INET || family == AF_INET6)
		describe_inet(description, socket, family == AF_INET6);
	else if (family == AF_UNIX && bpf_core_type_exists(struct unix_sock))
		describe_unix(description, socket);
}

static __always_inline __u16 type_of(struct file *file)
{
	return BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT;
}

/* Anonymous files share one inode, so the descriptor must tell them apart. */
__noinline int describe_file(struct file_description *description, __u64 address,
			     __u64 task_address, __u32 descriptor)
{
	struct task_struct *task = (void *)task_address;
	struct file *file = (void *)address;
	struct dentry *dentry = BPF_CORE_READ(file, f_path.dentry);
	__u16 type = type_of(file);
	long size;

	if (!description || !dentry)
		return 0;
	description->identity = BPF_CORE_READ(file, f_inode, i_ino);
	if (type == S_IFSOCK) {
		describe_socket(description, file);
	} else if (BPF_CORE_READ(dentry, d_parent) != dentry ||
		   BPF_CORE_READ(file, f_path.mnt, mnt_root) == dentry) {
		describe_path(description, file);
	} else if (type == S_IFIFO) {
		description->kind = FILE_PIPE;
	} else {
		size = bpf_probe_read_kernel_str(description->name, PATH_BYTES,
						 BPF_CORE_READ(dentry, d_name.name));
		description->length = size > 0 ? size : 0;
		description->identity = (__u64)BPF_CORE_READ(task, tgid) << 32 | descriptor;
		description->kind = FILE_ANONYMOUS;
	}
	return 0;
}

static __always_inline void describe_descriptor(struct file_description *description,
						const struct wait_stash *wait, __u32 descriptor)
{
	describe_file(description, (__u64)file_of((void *)wait->task, descriptor), wait->task,
		      descriptor);
}

static __always_inline void clear(struct file_description *description)
{
	__builtin_memset(description, 0, offsetof(struct file_description, name));
}

__noinline int describe_awaited_file(struct file_description *description,
				     const struct wait_stash *wait)
{
	long size;

	if (!description || !wait)
		return 0;
	clear(description);
	if (wait->awaits == AWAITS_DESCRIPTOR) {
		describe_descriptor(description, wait, wait->argument);
	} else if (wait->awaits == AWAITS_POLL && wait->polled_count == 1) {
		describe_descriptor(description, wait, wait->polled[0].descriptor);
	} else if (wait->awaits == AWAITS_PATH || wait->awaits == AWAITS_PATH_AT) {
		size = bpf_probe_read_kernel_str(description->name, PATH_BYTES, wait->path);
		description->length = size > 0 ? size : 0;
		description->kind = size > 1 ? FILE_OPENING : FILE_NONE;
	}
	return 0;
}

/* The list was empty when the task went to sleep, so its first item is what woke it. */
static __always_inline struct epitem *first_ready_item(const struct wait_stash *wait)
{
	struct file *file = file_of((void *)wait->task, wait->argument);
	struct eventpoll *poll = BPF_CORE_READ(file, private_data);
	struct list_head *first = BPF_CORE_READ(poll, rdllist.next);

	if (!first || first == member_of(poll, struct eventpoll, rdllist))
		return NULL;
	return owner_of(first, struct epitem, rdllink);
}

/* Whether there is room to write depends on the protocol. */
static __always_inline enum readiness readiness_of_socket(struct sock *socket, __u32 events)
{
	if (BPF_CORE_READ(socket, sk_err) ||
	    (events & POLLIN && (BPF_CORE_READ(socket, sk_receive_queue.qlen) ||
				 BPF_CORE_READ(socket, sk_ack_backlog) ||
				 BPF_CORE_READ(socket, sk_shutdown) & RCV_SHUTDOWN)))
		return READY;
	return events & POLLOUT && BPF_CORE_READ(socket, __sk_common.skc_state) != TCP_SYN_SENT ?
		       MAYBE_READY :
		       NOT_READY;
}

static __always_inline enum readiness readiness_of_pipe(struct pipe_inode_info *pipe, __u32 events)
{
	__u32 used = BPF_CORE_READ(pipe, head) - BPF_CORE_READ(pipe, tail);

	if (events & POLLIN)
		return used || !BPF_CORE_READ(pipe, writers) ? READY : NOT_READY;
	return used < BPF_CORE_READ(pipe, max_usage) || !BPF_CORE_READ(pipe, readers) ? READY :
											NOT_READY;
}

/* The kernel asks each file again only once the task runs, so the common kinds are judged here. */
__noinline int readiness_of(__u64 task, __u32 descriptor, __u32 events)
{
	struct file *file = file_of((void *)task, descriptor);
	void *object = BPF_CORE_READ(file, private_data);
	__u16 type = type_of(file);
	__u64 name;

	if (!file)
		return NOT_READY;
	if (type == S_IFSOCK)
		return readiness_of_socket(socket_of(file), events);
	if (type == S_IFIFO && events & (POLLIN | POLLOUT))
		return readiness_of_pipe(object, events);
	bpf_probe_read_kernel(&name, sizeof(name), BPF_CORE_READ(file, f_path.dentry, d_name.name));
	if (name == EVENTFD_NAME && events & POLLIN && bpf_core_type_exists(struct eventfd_ctx))
		return BPF_CORE_READ((struct eventfd_ctx *)object, count) ? READY : NOT_READY;
	if (name == TIMERFD_NAME && bpf_core_type_exists(struct timerfd_ctx))
		return BPF_CORE_READ((struct timerfd_ctx *)object, ticks) ? READY : NOT_READY;
	return MAYBE_READY;
}

static __always_inline struct polled polled_at(const struct wait_stash *wait, __u64 index)
{
	__u64 byte = index / 8 % sizeof(*wait->selected), bit = index % 8;

	if (wait->awaits == AWAITS_POLL)
		return wait->polled[at_most(index, MOST_POLLED - 1)];
	return (struct polled){ .descriptor = (__s32)index,
				.events = (wait->selected[0][byte] >> bit & 1) * POLLIN |
					  (wait->selected[1][byte] >> bit & 1) * POLLOUT };
}

static long scan_polled(__u32 index, struct poll_scan *scan)
{
	struct polled polled = polled_at(scan->wait, index);
	int readiness = polled.events ?
				readiness_of(scan->wait->task, polled.descriptor, polled.events) :
				NOT_READY;

	if (readiness == NOT_READY)
		return 0;
	scan->found = polled.descriptor;
	scan->has_several = scan->has_guess;
	scan->has_guess = true;
	scan->is_ready = readiness == READY;
	return scan->is_ready;
}

static __always_inline void describe_polled(struct file_description *description,
					    const struct wait_stash *wait)
{
	__u32 most = wait->awaits == AWAITS_POLL ? MOST_POLLED : MOST_SELECTED;
	/* Linux 6.1's verifier follows one round only, and would cut what later ones lead to. */
	bool no = *(volatile bool *)&description->is_guess;
	struct poll_scan scan = { wait, no, no, no, no };

	bpf_loop(at_most(wait->polled_count, most), scan_polled, &scan, 0);
	if (!scan.is_ready && (!scan.has_guess || scan.has_several || wait->polled_count > most))
		return;
	description->is_guess = !scan.is_ready;
	describe_descriptor(description, wait, scan.found);
}

__noinline int describe_ready_file(struct file_description *description,
				   const struct wait_stash *wait)
{
	struct epitem *item;

	if (!description || !wait)
		return 0;
	clear(description);
	if (wait->awaits != AWAITS_EPOLL) {
		describe_polled(description, wait);
		return 0;
	}
	item = first_ready_item(wait);
	if (item)
		describe_file(description, (__u64)BPF_CORE_READ(item, ffd.file), wait->task,
			      BPF_CORE_READ(item, ffd.fd));
	return 0;
}

/* By the kernel's address of a socket: when the last request was sent whose reply has begun. */
struct answered_map {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1); /* raised under a budget */
	__type(key, __u64);
	__type(value, __u64);
} answered SEC(".maps");

/*
 * A busy event loop never sleeps for a slow server, so its replies are timed as they are read. The
 * socket's clock still has the time of the last packet, so a slow reader adds nothing.
 */
SEC("raw_tp/tcp_rcv_space_adjust")
int on_tcp_read(__u64 *arguments)
{
	struct traced_task *own = find_current();
	__u64 key = arguments[0], asked, delay, *known;
	struct reply_record *record;
	struct sock *socket = (void *)key;

	if (!own || BPF_CORE_READ(socket, sk_max_ack_backlog))
		return 0;
	asked = BPF_CORE_READ((struct tcp_sock *)socket, first_tx_mstamp);
	known = bpf_map_lookup_elem(&answered, &key);
	if (!asked || (known && *known == asked))
		return 0;
	bpf_map_update_elem(&answered, &key, &asked, BPF_ANY);
	delay = (BPF_CORE_READ((struct tcp_sock *)socket, tcp_mstamp) - asked) * 1000;
	if ((__s64)delay < LONG_SILENCE || delay < state.least_wait ||
	    own->wait.last_length > delay / 2)
		return 0;
	send_short_waits(own);
	record = has_room(own) ? bpf_ringbuf_reserve(&ring, sizeof(*record), 0) : NULL;
	if (!record)
		return 0;
	begin_activity(&record->activity, RECORD_LATE_REPLY, own);
	record->delay = delay;
	clear(&record->file);
	describe_inet(&record->file, socket,
		      BPF_CORE_READ(socket, __sk_common.skc_family) == AF_INET6);
	bpf_ringbuf_submit(record, wake_flag(ring_fill(), 2 * sizeof(*record)));
	return 0;
}

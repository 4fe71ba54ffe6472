/* The probes of one binary in one process. */
#pragma once

#include "user/record/engines/bpf/probes.h"
#include "user/record/frames/address_space.h"
#include "user/record/host/bpf/bpf_session.h"

struct link {
	struct probe_link *probes;
	uint32_t group; /* its first probe; 0 for extras */
};

struct attachment {
	struct binary *binary;
	struct probes *probes;
	struct bpf_session *bpf;
	pid_t process;
	uint8_t generation_offset; /* the process's */
	VEC(struct link) links;
	size_t extras; /* how many of the binary's are in place */
};

/*
 * These attach what is missing, and return 0 or a negative errno. An instruction that the kernel
 * refuses is no error: its probe is marked, and its function listed.
 */
int attachment_add_groups(struct attachment *attachment, const group_vec *groups);
int attachment_add_extras(struct attachment *attachment);
int attachment_add_all(struct attachment *attachment);

/* Replaces a group's links, or with NULL those of the extras, to leave out `off` and `refused`. */
int attachment_renew(struct attachment *attachment, const index_vec *group);
void attachment_renew_all(struct attachment *attachment);

bool attachment_has_group(const struct attachment *attachment, const index_vec *group);

/* These detach in the background: the groups that the binary no longer has, or everything. */
void attachment_prune(struct attachment *attachment);
void attachment_free(struct attachment *attachment);

/* The runtime as the recorder maps it into a process itself, with no loader and no C library. */
#pragma once

/* A hook finds its task's slot by a hash of the thread pointer, and probes upwards from there. */
#define SLOT_BITS 14
#define SLOT_SHIFT 8 /* of a slot's size, and of the bits that the hash leaves out */
#define SLOT_HASH 0x61c88647
#define SLOT_ID_DISTANCE 8
#define SLOT_ID 16
#define SLOT_THREAD 24

#ifndef __ASSEMBLER__
#include <linux/types.h>

/* What the image's entry point does. It takes three more words, and returns a negative errno. */
enum injected_call {
	INJECTED_START, /* at an exec, with a struct join_request; then works as if preloaded */
	INJECTED_JOIN, /* in a running process, likewise; returns the address of the session */
	INJECTED_RESERVE, /* as COMMAND_RESERVE, but the memory is executable from the start */
	INJECTED_DESCRIBE, /* as COMMAND_DESCRIBE; the code's earlier areas are retired */
	INJECTED_RELEASE, /* as COMMAND_RELEASE */
	INJECTED_LEAVE,
};

/* Holds the addresses of the hooks, by enum runtime_entry. */
#define ENTRIES_SECTION "hook_entries"

struct join_request {
	__u64 segment, segment_size; /* the System V one */
	__u64 clock; /* the vDSO's clock_gettime, or 0 if cycles are counted */
	__u64 page_size, signal_frame_size, capabilities[2]; /* as in the auxiliary vector */
};
#endif

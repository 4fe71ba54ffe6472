#include "mcount-compat/injected/threads.h"

#include <errno.h>
#include <signal.h>

#include "mcount-compat/abi/injection_abi.h"

#define MOST_PROBES 64

/*
 * A later thread often gets the pointer of one that has ended. The C library keeps a thread's id in
 * the block there, so a hook compares that with the slot's.
 */
struct slot {
	uint64_t key; /* the thread pointer with its lowest bit set; 0 if the slot is free */
	int64_t id_distance; /* from `id` to the C library's copy of it, or 0 if none was found */
	uint32_t id, session;
	struct thread_state state;
} __attribute__((aligned(1 << SLOT_SHIFT)));

_Static_assert(sizeof(struct slot) == 1 << SLOT_SHIFT, "");
_Static_assert(offsetof(struct slot, id_distance) == SLOT_ID_DISTANCE, "");
_Static_assert(offsetof(struct slot, id) == SLOT_ID, "");
_Static_assert(offsetof(struct slot, state) == SLOT_THREAD, "");

/* hooks.S reads this. The last stays free, and ends its search. */
__attribute__((visibility("hidden"))) struct slot thread_slots[(1 << SLOT_BITS) + MOST_PROBES + 1];

/* For the threads that find no slot. Each writes with a guest's cursor. */
static struct thread_state crowd;

/* That of the first thread, which changes its pointer while a program starts. */
static struct slot *first_slot;

void threads_begin_session(void)
{
	session_number++;
	process = (struct process){ .id = SYSTEM(getpid, 0) };
	crowd.process = process.id;
}

static bool is_current(const struct slot *slot)
{
	return slot->session == session_number &&
	       *(const uint32_t *)((const char *)&slot->id + slot->id_distance) == slot->id;
}

static struct slot *find(struct slot *home, uint64_t key)
{
	for (struct slot *slot = home; slot < home + MOST_PROBES && load(&slot->key); slot++)
		if (load(&slot->key) == key)
			return slot;
	return NULL;
}

/* The last thread's block may be gone, so the distance is cleared before a hook can use it. */
static struct slot *claim(struct slot *home, uint64_t key)
{
	for (struct slot *slot = home; slot < home + MOST_PROBES; slot++)
		if (replace(&slot->key, 0, key))
			return slot;
	for (struct slot *slot = home; slot < home + MOST_PROBES && !is_filtered; slot++) {
		uint64_t other = load(&slot->key);

		if (slot->id && SYSTEM(kill, slot->id, 0) == -ESRCH &&
		    replace(&slot->key, other, key)) {
			slot->id_distance = slot->id = slot->session = 0;
			return slot;
		}
	}
	return NULL;
}

/* A program may point it anywhere, so the kernel does the reading. */
static int64_t find_id(const struct slot *slot, uint64_t pointer)
{
	uint32_t words[16];

	for (uint64_t at = 0; pointer && !is_filtered && at < MACHINE_THREAD_BLOCK_BYTES;
	     at += sizeof(words)) {
		uint64_t start = MACHINE_THREAD_BLOCK_LIES_ABOVE ? pointer + at :
								   pointer - at - sizeof(words);
		struct code_range local = { (uintptr_t)words, sizeof(words) };
		struct code_range remote = { start, sizeof(words) };

		if (SYSTEM(process_vm_readv, slot->id, &local, 1, &remote, 1) != sizeof(words))
			break;
		for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++)
			if (words[i] == slot->id) /* NOLINT: the kernel has filled them */
				return (int64_t)(start + i * sizeof(*words) - (uintptr_t)&slot->id);
	}
	return 0;
}

static void take_over(struct slot *slot, uint64_t pointer)
{
	uint32_t id = SYSTEM(gettid, 0);
	bool has_forked = !load(&process.id) && slot->session == session_number;

	if (id == load(&process.id) && first_slot && first_slot != slot && first_slot->id == id &&
	    first_slot->session == session_number) {
		slot->state = first_slot->state;
		first_slot->session = 0;
		first_slot->state.permit = NO_PERMIT;
	} else if (!has_forked) {
		slot->state = (struct thread_state){ .permit = NO_PERMIT };
	}
	if (id == load(&process.id))
		first_slot = slot;
	slot->id = id;
	slot->id_distance = find_id(slot, pointer);
	slot->session = session_number;
}

/* A signal handler would find the slot half made. */
static __attribute__((noinline)) struct thread_state *begin(struct slot *home, uint64_t pointer)
{
	uint64_t all = UINT64_MAX, before;
	bool blocks =
		!is_filtered && !SYSTEM(rt_sigprocmask, SIG_BLOCK, &all, &before, sizeof(all));
	struct slot *slot = find(home, pointer | 1) ?: claim(home, pointer | 1);

	if (slot && !is_current(slot))
		take_over(slot, pointer);
	if (blocks)
		SYSTEM(rt_sigprocmask, SIG_SETMASK, &before, 0, sizeof(before));
	if (slot)
		return &slot->state;
	crowd.sharing = SHARED_FOR_GOOD;
	return &crowd;
}

struct thread_state *threads_find_own(void)
{
	uint64_t pointer = machine_thread_pointer();
	struct slot *home =
		&thread_slots[(uint32_t)(pointer >> SLOT_SHIFT) * SLOT_HASH >> (32 - SLOT_BITS)];
	struct slot *slot = find(home, pointer | 1);

	return slot && is_current(slot) ? &slot->state : begin(home, pointer);
}

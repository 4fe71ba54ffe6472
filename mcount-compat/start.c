/* Joins the session. It is linked to run before any other constructor. */
#include <elf.h>
#include <linux/mman.h>
#include <linux/shm.h>

#include "mcount-compat/runtime.h"

#define THREAD_BLOCK_SEARCHED 1024

static uint64_t auxiliary_value(char **environment, uint64_t type)
{
	const Elf64_auxv_t *entry;

	while (*environment++)
		;
	for (entry = (const void *)environment; entry->a_type && entry->a_type != type; entry++)
		;
	return entry->a_un.a_val;
}

static void find_task_id(void)
{
	uint32_t id = SYSTEM(gettid, 0);

	for (size_t at = THREAD_BLOCK_SEARCHED; at; at -= sizeof(id))
		if (*(const uint32_t *)(machine_thread_block() + at) == id)
			task_id_offset = at;
}

/* Blocks must be aligned to their size, which the kernel does not see to. */
static struct session *attach(int id, uint64_t size)
{
	long room = SYSTEM(mmap, 0, size + BLOCK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	long shared = room < 0 ?
			      room :
			      SYSTEM(shmat, id, (room + BLOCK_BYTES - 1) & -BLOCK_BYTES, SHM_REMAP);

	if (shared >= 0 && ((struct session *)shared)->version == RUNTIME_VERSION) {
		SYSTEM(madvise, shared, size, MADV_DONTDUMP);
		return (struct session *)shared;
	}
	if (room >= 0)
		SYSTEM(munmap, room, size + BLOCK_BYTES);
	return NULL;
}

__attribute__((constructor)) static void
start(int argc __attribute__((unused)), char **argv __attribute__((unused)), char **environment)
{
	uint64_t vdso = auxiliary_value(environment, AT_SYSINFO_EHDR);
	struct shmid64_ds status = { 0 };
	int id;

	machine_start(auxiliary_value(environment, AT_HWCAP),
		      auxiliary_value(environment, AT_HWCAP2));
	id = environment_clean(environment);
	if (id < 0 || SYSTEM(shmctl, id, IPC_STAT, &status) ||
	    SYSTEM(mmap, &process, sizeof(process), PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1) < 0 ||
	    SYSTEM(madvise, &process, sizeof(process), MADV_WIPEONFORK))
		return;
	session = pool = attach(id, status.shm_segsz);
	if (!session)
		return;
	if (session->clock_offset)
		system_clock = (void *)(vdso + session->clock_offset);
	find_task_id();
	/* With the C library not yet patched, forks and execs would go unnoticed. */
	if (!requests_update(BLOCK_HELLO)) {
		session = NULL;
		return;
	}
	/* This takes the system calls that a first record needs, before any filter can forbid them.
	 */
	records_put(HOOK_NOTHING, 0, 0, NULL);
	signals_catch(session->caught_signals);
	python_start();
}

#include "mcount-compat/start.h"

#include <link.h>
#include <linux/shm.h>

#include "mcount-compat/blocks.h"
#include "mcount-compat/environment.h"
#include "mcount-compat/faults.h"
#include "mcount-compat/limits.h"
#include "mcount-compat/records.h"
#include "mcount-compat/requests.h"

#define THREAD_BLOCK_SEARCHED 1024

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*,*-redundant-declaration): the loader's */
extern void *__libc_stack_end __attribute__((weak));
extern struct r_debug _r_debug __attribute__((weak));
/* NOLINTEND(*-reserved-identifier,cert-dcl*,*-redundant-declaration) */

/* Whether joining was tried early; and whether it worked but recording has yet to start. */
static bool has_tried, has_joined;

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

static void join(char **environment)
{
	uint64_t vdso = auxiliary_value(environment, AT_SYSINFO_EHDR);
	struct shmid64_ds status = { 0 };
	struct margins margins;
	int id;

	page_size = auxiliary_value(environment, AT_PAGESZ);
	signal_frame_size = auxiliary_value(environment, AT_MINSIGSTKSZ) ?: USUAL_SIGNAL_FRAME;
	machine_start(auxiliary_value(environment, AT_HWCAP),
		      auxiliary_value(environment, AT_HWCAP2));
	id = environment_clean(environment, &margins);
	if (id < 0 || SYSTEM(shmctl, id, IPC_STAT, &status) ||
	    !limits_start(margins, status.shm_segsz) ||
	    SYSTEM(mmap, &process, sizeof(process), PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1) < 0 ||
	    SYSTEM(madvise, &process, sizeof(process), MADV_WIPEONFORK))
		return;
	if (blocks_attach(id, status.shm_segsz))
		return;
	session = pool;
	if (session->clock_offset)
		system_clock = (void *)(vdso + session->clock_offset);
	/* Without patches in the C library, forks and execs would go unnoticed. */
	has_joined = requests_update(BLOCK_HELLO) == UPDATE_DONE;
	session = NULL;
}

void start_recording(void)
{
	if (!has_joined)
		return;
	has_joined = false;
	session = pool;
	find_task_id();
	/* A first record needs system calls, so write it before a filter can forbid them. */
	records_put(HOOK_NOTHING, 0, 0, NULL);
	faults_catch_triggers(session->caught_signals);
}

/* Whether another library may be -z initfirst. A copy relocation of _r_debug hides the list. */
static bool may_have_rival(void)
{
	if (!&_r_debug || !_r_debug.r_map)
		return true;
	for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
		for (const Elf64_Dyn *entry = map->l_ld; entry && entry->d_tag; entry++)
			if (map->l_ld != _DYNAMIC && entry->d_tag == DT_FLAGS_1 &&
			    entry->d_un.d_val & DF_1_INITFIRST)
				return true;
	return false;
}

static void do_nothing(void)
{
}

/*
 * The loader calls this to relocate the runtime. It sets up thread storage only later, and then
 * reports that the libraries are in place, which starts the recording.
 */
static void (*join_early(void))(void)
{
	char **arguments = &__libc_stack_end ? __libc_stack_end : NULL;

	if (!arguments || !may_have_rival())
		return do_nothing;
	has_tried = true;
	thread = (struct thread_state){ .permit = NO_PERMIT };
	join(arguments + 1 + (uintptr_t)arguments[0] + 1);
	return do_nothing;
}

static void relocated(void) __attribute__((ifunc("join_early")));
static void (*const cause_of_relocation)(void) __attribute__((used)) = relocated;

__attribute__((constructor(START_PRIORITY))) static void
start(int argc __attribute__((unused)), char **argv __attribute__((unused)), char **environment)
{
	bool is_late = has_tried ? has_joined : may_have_rival();

	if (!has_tried)
		join(environment);
	start_recording();
	if (session && is_late)
		records_put_gap(GAP_LATE_START, 0);
}

__attribute__((destructor)) static void finish(void)
{
	bool knows_its_id = thread.process && thread.process == load(&process.id);
	uint64_t dropped = knows_its_id ? requests_check_patches() : 0;

	if (dropped)
		records_put_gap(GAP_CODE_DROPPED, dropped);
}

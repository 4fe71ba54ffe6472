#include "user/record/engines/mcount/pool.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <uktrace_config.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/record/host/proc.h"

/*
 * One block in so many is the recorder's own. Those come last in the segment, since hooks read just
 * past their block. As many again are kept free of new tasks, for those that have begun.
 */
#define OWN_SHARE 32
#define FEWEST_OWN 16
#define FEWEST_BLOCKS 128

/* The segment takes at most one part in so many of the program's RLIMIT_AS. */
#define LIMIT_SHARE 128

/* The kernel's PID_MAX_LIMIT. */
#define MOST_IDS (1 << 22)

#define LACKS_RUNTIME                                                       \
	"cannot find " RUNTIME_FILE " beside uktrace or in " RUNTIME_FOLDER \
	"; give its folder with --libmcount-path"
#define STATIC_LACKS_RUNTIME                                                                                 \
	"this static build has only the bpf engine, which needs root and does not trace a launched Python; " \
	"for the mcount engine, copy " RUNTIME_FILE " beside it"

_Static_assert(sizeof(struct session) <= BLOCK_BYTES, "");
_Static_assert(sizeof(struct block) <= BLOCK_HEADER, "");

static struct robust_list_head robust_head;

static bool try_runtime(char path[PATH_MAX], const char *folder, const char *below)
{
	char *candidate = text_format("%s/%s/" RUNTIME_FILE, folder, below);
	bool found = realpath(candidate, path) && !access(candidate, R_OK);

	free(candidate);
	return found;
}

static bool find_own_runtime(char path[PATH_MAX])
{
	static const char *const places[] = { ".", RUNTIME_FOLDER, "../lib/uktrace",
					      "../lib64/uktrace" };
	char *own = realpath("/proc/self/exe", NULL);
	bool found = false;

	if (own)
		*strrchr(own, '/') = 0;
	for (size_t i = 0; own && !found && i < ARRAY_SIZE(places); i++)
		found = try_runtime(path, own, places[i]);
	free(own);
	return found;
}

bool pool_lacks_runtime(const char *folder)
{
	char path[PATH_MAX];

	return !folder && !find_own_runtime(path);
}

static int find_runtime(struct session *session, const char *folder)
{
	if (folder && !try_runtime(session->runtime_path, folder, "."))
		return fail(ENOENT,
			    "cannot find " RUNTIME_FILE
			    " in %s; give its folder with --libmcount-path",
			    folder);
	if (!folder && !find_own_runtime(session->runtime_path))
		return fail(ENOENT, STATIC_BUILD ? STATIC_LACKS_RUNTIME : LACKS_RUNTIME);
	if (strpbrk(session->runtime_path, ": "))
		return fail(
			EINVAL,
			"the loader cannot preload %s, as its path has a space or a colon; copy it elsewhere and give --libmcount-path",
			session->runtime_path);
	return 0;
}

/* mcount-compat/environment.c explains the order, and undoes it. */
static char **make_environment(const struct pool *pool)
{
	const char *sanitizer = getenv("ASAN_OPTIONS");
	char *options = text_format(SANITIZER_VARIABLE SANITIZER_OPTION "%s", sanitizer ?: "");
	VEC(char *) variables = { 0 };

	if (sanitizer)
		vec_push(&variables, options);
	for (char **variable = environ; *variable; variable++)
		vec_push(&variables, text_copy(*variable));
	if (!sanitizer)
		vec_push(&variables, options);
	vec_push(&variables, text_format(SESSION_VARIABLE "%d", pool->id));
	vec_push(&variables, text_format(ORDER_VARIABLE "%d", !!sanitizer));
	vec_push(&variables, text_format(PRELOAD_VARIABLE "%s:%s", getenv("LD_PRELOAD") ?: "",
					 pool->session->runtime_path));
	vec_push(&variables, NULL);
	return variables.items;
}

static uint32_t count_blocks(void)
{
	struct rlimit limit = { RLIM_INFINITY };

	getrlimit(RLIMIT_AS, &limit);
	return MIN(MAX(limit.rlim_cur / LIMIT_SHARE / BLOCK_BYTES, FEWEST_BLOCKS), MOST_BLOCKS);
}

static void partition(struct pool *pool, uint32_t count)
{
	uint32_t own = MAX(count / OWN_SHARE, FEWEST_OWN);

	pool->first_own = count - own;
	pool->most_tasks = pool->first_own - 1 - own;
	pool->blocks_an_answer = own / 2;
	pool->block_count = count;
	pool->session->room = (int32_t)pool->most_tasks;
	for (uint32_t i = 1; i < count; i++) {
		if (i < pool->first_own)
			pool->session->free[i / 64] |= 1ULL << i % 64;
		else
			vec_push(&pool->own, i);
	}
}

/*
 * Stores the recorder's id in a robust futex, which the kernel clears when the recorder dies. A
 * robust mutex would keep pointers in the shared memory, which the traced program could aim at any
 * of the recorder's memory. The calling thread can hold no robust mutex afterwards.
 */
static void publish_liveness(uint32_t *word)
{
	static struct robust_list entry = { &robust_head.list };

	robust_head.list.next = &entry;
	robust_head.futex_offset = (long)((uintptr_t)word - (uintptr_t)&entry);
	syscall(SYS_set_robust_list, &robust_head, sizeof(robust_head));
	*word = gettid();
}

int pool_open(struct pool *pool)
{
	uint32_t count = count_blocks();
	void *memory;

	pool->id = shmget(IPC_PRIVATE, (size_t)count * BLOCK_BYTES, SHM_NORESERVE | 0600);
	if (pool->id < 0)
		return fail_errno(
			"cannot make the shared memory that the mcount engine needs (see 'ipcs -l')");
	memory = shmat(pool->id, NULL, 0);
	/* Linux lets a removed segment be attached, and frees it when its last user has gone. */
	shmctl(pool->id, IPC_RMID, NULL);
	if ((intptr_t)memory == -1)
		return fail_errno("cannot map the mcount engine's shared memory");
	pool->session = memory;
	pool->session->version = RUNTIME_VERSION;
	publish_liveness(pool->session->recorder_alive);
	partition(pool, count);
	return 0;
}

struct invitation pool_invitation(const struct pool *pool)
{
	return (struct invitation){ pool->id, (uint64_t)pool->block_count * BLOCK_BYTES,
				    pool->clock_offset };
}

int pool_prepare_preloading(struct pool *pool, const char *folder)
{
	int status = find_runtime(pool->session, folder);

	if (status)
		*pool->session->runtime_path = 0;
	else
		pool->environment = make_environment(pool);
	return status;
}

void pool_leave(struct pool *pool)
{
	__atomic_store_n(pool->session->recorder_alive, 0, __ATOMIC_RELEASE);
	robust_head.list.next = &robust_head.list;
}

void pool_close(struct pool *pool)
{
	if (pool->session) {
		pool_leave(pool);
		shmdt(pool->session);
	}
	for (char **variable = pool->environment; variable && *variable; variable++)
		free(*variable);
	free(pool->environment);
	vec_free(&pool->own);
}

struct block pool_read_header(const struct pool *pool, uint32_t number)
{
	struct block header = *pool_block(pool, number);

	__atomic_signal_fence(__ATOMIC_SEQ_CST); /* or the compiler may read the original again */
	return header;
}

bool pool_is_id(uint32_t id)
{
	return id && id <= MOST_IDS;
}

void pool_take_announced(struct pool *pool, index_vec *numbers)
{
	for (uint32_t i = 0; i < BITMAP_WORDS; i++) {
		__u64 *word = &pool->session->announced[i];
		uint64_t bits = __atomic_load_n(word, __ATOMIC_RELAXED) ?
					__atomic_exchange_n(word, 0, __ATOMIC_ACQUIRE) :
					0;

		for (; bits; bits &= bits - 1)
			if (i * 64 + __builtin_ctzll(bits) < pool->first_own)
				vec_push(numbers, i * 64 + __builtin_ctzll(bits));
	}
}

uint32_t pool_find_successor(const struct pool *pool, uint32_t number)
{
	for (uint32_t i = 1; i < pool->first_own; i++) {
		const struct block *block = pool_block(pool, i);
		const volatile struct hook_record *records = pool_body(pool, i);

		if (pool_is_unseen(pool, i) && !(pool->session->free[i / 64] >> i % 64 & 1) &&
		    (records[0].what || records[1].what) && block->previous == number &&
		    block->task == pool_block(pool, number)->task)
			return i;
	}
	return 0;
}

void pool_free(struct pool *pool, uint32_t number)
{
	pool->roles[number] = BLOCK_IS_UNSEEN;
	pool->freed++;
	memset(pool_block(pool, number), 0, BLOCK_BYTES);
	__atomic_fetch_or(&pool->session->free[number / 64], 1ULL << number % 64, __ATOMIC_RELEASE);
}

bool pool_is_empty(const struct pool *pool)
{
	for (uint32_t i = 0; i < BITMAP_WORDS; i++)
		if (__atomic_load_n(&pool->session->free[i], __ATOMIC_RELAXED))
			return false;
	return true;
}

void pool_make_room(struct pool *pool)
{
	__atomic_fetch_add(&pool->session->room, 1, __ATOMIC_RELEASE);
}

bool pool_has_refused(const struct pool *pool, uint32_t task)
{
	return pool->session->refused[task % REFUSED_BITS / 64] >> task % 64 & 1;
}

bool pool_has_refused_any(const struct pool *pool)
{
	for (size_t i = 0; i < REFUSED_BITS / 64; i++)
		if (pool->session->refused[i])
			return true;
	return false;
}

static void wake(const struct pool *pool, __u32 *futex, uint32_t count)
{
	if (__atomic_load_n(&pool->session->waiters, __ATOMIC_SEQ_CST))
		syscall(SYS_futex, futex, FUTEX_WAKE, count);
}

void pool_wake(struct pool *pool)
{
	if (pool->told == pool->freed)
		return;
	__atomic_store_n(&pool->session->freed, pool->freed, __ATOMIC_SEQ_CST);
	wake(pool, &pool->session->freed, pool->freed - pool->told);
	pool->told = pool->freed;
}

bool pool_answer(struct pool *pool, uint32_t number)
{
	__u32 *state = &pool_block(pool, number)->state, expected = REQUEST_OPEN;

	if (!__atomic_compare_exchange_n(state, &expected, REQUEST_ANSWERED, false,
					 __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
		return false;
	wake(pool, state, 1);
	return true;
}

/* The kernel lists a segment under its key, with its id for an inode. */
static bool is_listed(const struct pool *pool, const char *maps)
{
	for (const char *at = maps; (at = strstr(at, " /SYSV00000000")); at++) {
		const char *inode = at;

		while (inode > maps && inode[-1] == ' ')
			inode--;
		while (inode > maps && inode[-1] != ' ')
			inode--;
		if (strtol(inode, NULL, 10) == pool->id)
			return true;
	}
	return false;
}

bool pool_is_foreign_to(const struct pool *pool, uint32_t task)
{
	char *maps = proc_text((pid_t)task, "maps");
	bool is_foreign = maps && *maps && !is_listed(pool, maps);

	free(maps);
	return is_foreign;
}

bool pool_is_mapped_by(const struct pool *pool, uint32_t task)
{
	char *maps = proc_text(proc_live_thread((pid_t)task), "maps");
	bool is_mapped = maps && is_listed(pool, maps);

	free(maps);
	return is_mapped;
}

bool pool_is_in_use(const struct pool *pool)
{
	struct shmid_ds status;

	return !shmctl(pool->id, IPC_STAT, &status) && status.shm_nattch > 1;
}

#include "user/record/mcount/pool.h"

#include <errno.h>
#include <limits.h>
#include <sys/shm.h>
#include <uktrace_config.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/record/presence.h"

/* These end the segment, where the runtime's hooks must not have a block: they read just past one.
 */
#define OWN_BLOCKS 256

#define LACKS_RUNTIME                                                       \
	"cannot find " RUNTIME_FILE " beside uktrace or in " RUNTIME_FOLDER \
	"; give its folder with --libmcount-path"
#define STATIC_LACKS_RUNTIME                                                                                 \
	"this static build has only the bpf engine, which needs root and does not trace a launched Python; " \
	"for the mcount engine, copy " RUNTIME_FILE " beside it"

_Static_assert(sizeof(struct session) <= BLOCK_BYTES, "");
_Static_assert(sizeof(struct block) <= BLOCK_HEADER, "");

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

bool pool_lends(uint32_t number)
{
	return number && number < BLOCK_COUNT - OWN_BLOCKS;
}

int pool_open(struct pool *pool, const char *folder)
{
	void *memory;
	int status;

	pool->id = shmget(IPC_PRIVATE, (size_t)BLOCK_COUNT * BLOCK_BYTES, SHM_NORESERVE | 0600);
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
	presence_show(pool->session->presence);
	for (uint32_t i = 1; i < BLOCK_COUNT; i++) {
		if (pool_lends(i))
			pool->session->free[i / 64] |= 1ULL << i % 64;
		else
			vec_push(&pool->own, i);
	}
	status = find_runtime(pool->session, folder);
	if (!status)
		pool->environment = make_environment(pool);
	return status;
}

void pool_leave(struct pool *pool)
{
	presence_end(pool->session->presence);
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

void pool_take_announced(struct pool *pool, index_vec *numbers)
{
	for (uint32_t i = 0; i < BITMAP_WORDS; i++) {
		__u64 *word = &pool->session->announced[i];
		uint64_t bits = __atomic_load_n(word, __ATOMIC_RELAXED) ?
					__atomic_exchange_n(word, 0, __ATOMIC_ACQUIRE) :
					0;

		for (; bits; bits &= bits - 1)
			if (pool_lends(i * 64 + __builtin_ctzll(bits)))
				vec_push(numbers, i * 64 + __builtin_ctzll(bits));
	}
}

uint32_t pool_find_successor(const struct pool *pool, uint32_t number)
{
	for (uint32_t i = 1; pool_lends(i); i++) {
		const struct block *block = pool_block(pool, i);
		const volatile struct hook_record *records =
			(const void *)((const char *)block + BLOCK_HEADER);

		if (!(pool->session->free[i / 64] >> i % 64 & 1) &&
		    (records[0].what || records[1].what) && block->previous == number &&
		    block->task == pool_block(pool, number)->task)
			return i;
	}
	return 0;
}

void pool_free(struct pool *pool, uint32_t number)
{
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

bool pool_is_in_use(const struct pool *pool)
{
	struct shmid_ds status;

	return !shmctl(pool->id, IPC_STAT, &status) && status.shm_nattch > 1;
}

#include "user/record/sources/ftrace/ftrace.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/file.h"
#include "user/record/host/tracefs.h"
#include "user/record/sources/ftrace/ftrace_journal.h"

#define TRACER "function_graph"
#define USUAL_BUFFER (16 << 20)
#define USUAL_TOTAL (256 << 20)
#define LARGEST_PAGE 65536

struct pipe {
	int fd;
	struct ftrace_position position;
};

struct ftrace {
	struct ftrace_journal *journal;
	int root; /* the journal's */
	int instance; /* or -1 at the top level */
	bool is_started, is_narrowed;
	struct ftrace_decoder *decoder;
	VEC(struct pipe) pipes;
};

/* Settings as they are while nobody uses them. */
struct idle_setting {
	const char *name, *value;
};

static const struct idle_setting shared_by_instances[] = {
	{ "set_graph_function", "" },
	{ "set_graph_notrace", "" },
	{ "tracing_thresh", "0" },
	{ 0 },
};

static const struct idle_setting of_the_top_level[] = {
	{ "current_tracer", "nop" }, { "set_event", "" },
	{ "set_ftrace_pid", "" },    { "set_ftrace_notrace_pid", "" },
	{ "set_ftrace_filter", "" }, { "set_ftrace_notrace", "" },
	{ "max_graph_depth", "0" },  { 0 },
};

static int folder_of(const struct ftrace *ftrace)
{
	return ftrace->instance >= 0 ? ftrace->instance : ftrace->root;
}

static bool mentions_tracer(int folder, const char *subfolder, const char *name)
{
	char *text = tracefs_read(folder, "%s/%s", subfolder, name);
	bool found = text && strstr(text, TRACER);

	free(text);
	return found;
}

static long number_in(int folder, const char *name)
{
	char *text = ftrace_setting(folder, name);
	long number = strtol(text, NULL, 10);

	free(text);
	return number;
}

/* The name of the first that is in use, or NULL. */
static const char *find_used(int root, const struct idle_setting *setting)
{
	for (; setting->name; setting++) {
		char *value = ftrace_setting(root, setting->name);
		bool is_used = *value && strcmp(value, setting->value) != 0;

		free(value);
		if (is_used)
			break;
	}
	return setting->name;
}

static bool holds_events(int root)
{
	bool found = false;

	for (long cpu = 0; cpu < get_nprocs_conf() && !found; cpu++) {
		char *text = tracefs_read(root, "per_cpu/cpu%ld/stats", cpu);
		const char *entries = text ? file_text_field(text, "entries:") : NULL;

		found = entries && *entries != '0';
		free(text);
	}
	return found;
}

static int claim_top_level(struct ftrace *ftrace)
{
	int root = ftrace->root;
	const char *used =
		find_used(root, of_the_top_level) ?: find_used(root, shared_by_instances);

	if (!used && !number_in(root, "buffer_size_kb")) /* it differs between processors */
		used = "buffer_size_kb";
	if (used)
		return fail(EBUSY, "ftrace has another user (its %s is set)", used);
	if (holds_events(root))
		return fail(EBUSY, "ftrace has another user (its trace file is not empty)");
	return ftrace_journal_claim(ftrace->journal);
}

static bool is_anyone_graphing(int root)
{
	int fd = openat(root, "instances", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *instances = fd < 0 ? NULL : fdopendir(fd);
	bool found = mentions_tracer(root, ".", "current_tracer");

	for (const struct dirent *entry; instances && (entry = readdir(instances));)
		found |= mentions_tracer(fd, entry->d_name, "current_tracer");
	if (instances)
		closedir(instances);
	return found;
}

/* An instance needs no journal of its settings, since they go with it. */
static int set(struct ftrace *ftrace, const char *setting, const char *value)
{
	int status;

	if (ftrace->instance < 0)
		return ftrace_journal_set(ftrace->journal, setting, value);
	status = tracefs_write(ftrace->instance, setting, value);
	return status ? fail(-status, "cannot set ftrace's %s: %s", setting, strerror(-status)) : 0;
}

static int choose_place(struct ftrace *ftrace)
{
	char path[48];

	snprintf(path, sizeof(path), "instances/uktrace-%d", getpid());
	if (ftrace_journal_make_instance(ftrace->journal, path))
		return claim_top_level(ftrace);
	if (!mentions_tracer(ftrace->root, path, "available_tracers")) {
		unlinkat(ftrace->root, path, AT_REMOVEDIR);
		return claim_top_level(ftrace);
	}
	ftrace->instance = openat(ftrace->root, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return ftrace->instance < 0 ? fail_errno("cannot open ftrace's %s", path) : 0;
}

/* The limit holds for all instances. Without it, tracing only costs more. */
static int limit_depth(struct ftrace *ftrace, uint32_t depth)
{
	long present = number_in(ftrace->root, "max_graph_depth");
	char text[16];

	ftrace->is_narrowed =
		(present && present < depth) || find_used(ftrace->root, shared_by_instances);
	if (present || is_anyone_graphing(ftrace->root))
		return 0;
	snprintf(text, sizeof(text), "%u", depth);
	return ftrace_journal_set(ftrace->journal, "max_graph_depth", text);
}

/* Only a buffer in overwrite mode reports where it has lost events. */
static int configure(struct ftrace *ftrace, uint64_t buffer)
{
	uint64_t share = USUAL_TOTAL / get_nprocs_conf();
	char size[24];

	buffer = buffer ?: share < USUAL_BUFFER ? share : USUAL_BUFFER;
	snprintf(size, sizeof(size), "%" PRIu64, (buffer + 1023) / 1024);
	return set(ftrace, "buffer_size_kb", size)		 ?:
		       set(ftrace, "trace_clock", "mono")	 ?:
		       set(ftrace, "options/overwrite", "1")	 ?:
		       set(ftrace, "options/function-fork", "1") ?:
								   set(ftrace, "tracing_on", "1");
}

static int learn(struct ftrace *ftrace, const char *event)
{
	char *format = tracefs_read(ftrace->root, "events/ftrace/%s/format", event);
	bool known = format && ftrace_decoder_learn(ftrace->decoder, format);

	free(format);
	return known ? 0 : fail(ENOTSUP, "the format of ftrace's %s is not known", event);
}

static int check_kernel(int root)
{
	if (faccessat(root, "trace", W_OK, AT_EACCESS) && errno != ENOENT)
		return fail_errno("cannot use ftrace");
	if (!mentions_tracer(root, ".", "available_tracers"))
		return fail(ENOTSUP, "this kernel has no " TRACER " tracer");
	return 0;
}

int ftrace_open(uint32_t depth, uint64_t buffer, struct ftrace **result)
{
	int root = tracefs_open(), status = root < 0 ? root : check_kernel(root);
	struct ftrace *ftrace;

	if (status) {
		if (root >= 0)
			close(root);
		return status;
	}
	ftrace = allocate(struct ftrace);
	*ftrace =
		(struct ftrace){ .root = root, .instance = -1, .decoder = ftrace_decoder_create() };
	status = ftrace_journal_open(root, &ftrace->journal);
	status = status ?: learn(ftrace, "funcgraph_entry") ?: learn(ftrace, "funcgraph_exit");
	status = status ?: choose_place(ftrace);
	status = status ?: limit_depth(ftrace, depth) ?: configure(ftrace, buffer);
	if (status) {
		ftrace_close(ftrace);
		return status;
	}
	ftrace_journal_settle(ftrace->journal);
	*result = ftrace;
	return 0;
}

static int open_pipes(struct ftrace *ftrace)
{
	for (long cpu = 0; cpu < get_nprocs_conf(); cpu++) {
		char path[48];
		int fd;

		snprintf(path, sizeof(path), "per_cpu/cpu%ld/trace_pipe_raw", cpu);
		fd = openat(folder_of(ftrace), path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		if (fd >= 0)
			vec_push(&ftrace->pipes, { fd });
		else if (errno != ENOENT && errno != ENODEV)
			return fail_errno("cannot read ftrace's %s", path);
	}
	return 0;
}

static int add_task(struct ftrace *ftrace, pid_t task)
{
	int fd = openat(folder_of(ftrace), "set_ftrace_pid", O_WRONLY | O_APPEND | O_CLOEXEC);
	int status = 0;

	if (fd < 0 || dprintf(fd, "%d", task) < 0)
		status = fail_errno("ftrace cannot follow task %d", task);
	if (fd >= 0)
		close(fd);
	return status;
}

/* The filter comes first, or the tracer would see every task. An open pipe fixes the tracer. */
int ftrace_follow(struct ftrace *ftrace, pid_t task)
{
	int status = add_task(ftrace, task);

	if (status || ftrace->is_started)
		return status;
	ftrace->is_started = true;
	return set(ftrace, "current_tracer", TRACER) ?: open_pipes(ftrace);
}

bool ftrace_is_narrowed(const struct ftrace *ftrace)
{
	return ftrace->is_narrowed;
}

void ftrace_read(struct ftrace *ftrace, uint64_t until, ftrace_event_vec *events)
{
	uint8_t page[LARGEST_PAGE];
	ssize_t size;

	vec_each(pipe, &ftrace->pipes)
		while (pipe->position.time <= until &&
		       (size = read(pipe->fd, page, sizeof(page))) > 0)
			ftrace_decode(ftrace->decoder, page, size, &pipe->position, events);
}

void ftrace_close(struct ftrace *ftrace)
{
	if (!ftrace)
		return;
	vec_each(pipe, &ftrace->pipes)
		close(pipe->fd);
	if (ftrace->instance >= 0)
		close(ftrace->instance);
	ftrace_journal_close(ftrace->journal);
	ftrace_decoder_free(ftrace->decoder);
	vec_free(&ftrace->pipes);
	free(ftrace);
}

#include "user/record/host/process_set.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/record/host/proc.h"
#include "user/symbols/go.h"
#include "user/symbols/module_open.h"

/* Ids that are reused while they are being read could make a ring of parents. */
#define MOST_ANCESTORS 4096
#define MOST_DESCRIBED 4

static int refuse_process(uint32_t id)
{
	if (errno != ENOENT)
		return fail(
			errno,
			"cannot read the program of process %u: %s; that needs CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH, or sudo",
			id, strerror(errno));
	if (proc_state((pid_t)id) == 'Z')
		return fail(ESRCH,
			    "cannot attach to process %u: its main thread has ended; use --exe",
			    id);
	if (proc_is_gone(id))
		return fail(ESRCH, "process %u has ended", id);
	return fail(EINVAL, "cannot attach to process %u: it is one of the kernel's own", id);
}

static int check_program(const struct named_process *process, bool needs_probes)
{
	struct module *module;
	int status = module_open(fcntl(process->fd, F_DUPFD_CLOEXEC, 3), process->path, &module);
	char *reason;

	if (!status) {
		status = needs_probes ? go_refuse(module) : 0;
		module_close(module);
	}
	if (!status)
		return 0;
	reason = text_copy(failure());
	fail(-status, "cannot attach to process %u: %s", process->id, reason);
	free(reason);
	return status;
}

static const struct named_process *find_named(const struct process_set *set, uint32_t id)
{
	vec_each(process, &set->named)
		if (process->id == id)
			return process;
	return NULL;
}

static bool runs(const struct named_process *process, const struct stat *program)
{
	return process->program.st_dev == program->st_dev &&
	       process->program.st_ino == program->st_ino;
}

static bool any_runs(const struct process_set *set, const struct stat *program)
{
	vec_each(process, &set->named)
		if (runs(process, program))
			return true;
	return false;
}

static int open_program(const struct process_set *set, struct named_process *process,
			bool needs_probes)
{
	process->path = proc_program((pid_t)process->id);
	process->fd = process->path ? proc_open((pid_t)process->id, "exe", O_RDONLY) : -1;
	if (process->fd < 0 || fstat(process->fd, &process->program))
		return refuse_process(process->id);
	if (!any_runs(set, &process->program))
		return check_program(process, needs_probes);
	close(process->fd);
	process->fd = -1;
	return 0;
}

static void close_process(struct named_process *process)
{
	if (process->fd >= 0)
		close(process->fd);
	free(process->path);
}

/* A thread's id stands for its process. */
static int add_process(struct process_set *set, uint32_t id, bool needs_probes)
{
	struct named_process process = { proc_status_number((pid_t)id, "Tgid:", 10) };
	int status;

	if (!process.id)
		return fail(ESRCH, "there is no process %u; check the id with ps", id);
	if (process.id == (uint32_t)getpid())
		return fail(EINVAL, "process %u is uktrace itself; give another's id", id);
	if (find_named(set, process.id))
		return 0;
	status = open_program(set, &process, needs_probes);
	if (status)
		close_process(&process);
	else
		vec_push(&set->named, process);
	return status;
}

static bool contains(const index_vec *ids, uint32_t wanted)
{
	vec_each(id, ids)
		if (*id == wanted)
			return true;
	return false;
}

int process_set_open(struct process_set *set, const struct target_spec *spec, bool needs_probes)
{
	index_vec ids = { 0 };
	int status = 0;

	set->no_children = spec->no_children;
	vec_each(id, &spec->processes)
		if (!contains(&ids, *id))
			vec_push(&ids, *id);
	vec_each(id, &ids) {
		status = add_process(set, *id, needs_probes);
		if (status && (set->named.count || id != vec_last(&ids)))
			notice("%s", failure());
	}
	vec_free(&ids);
	return set->named.count ? 0 : status;
}

/* Other programs may lie between the two, as a shell does. uktrace and its helpers never count. */
static bool is_descendant(const struct process_set *set, long id)
{
	struct stat program;

	if (!proc_stat_program((pid_t)id, &program) || !any_runs(set, &program))
		return false;
	for (int i = 0; i < MOST_ANCESTORS && id > 0 && id != getpid(); i++) {
		const struct named_process *ancestor = find_named(set, id);

		if (ancestor && runs(ancestor, &program))
			return true;
		id = proc_stat_field((pid_t)id, PARENT_FIELD);
	}
	return false;
}

/* The kernel's lists of children skip some when others end meanwhile, so all processes are read. */
index_vec process_set_list(const struct process_set *set)
{
	index_vec ids = { 0 }, all = { 0 };

	vec_each(process, &set->named)
		vec_push(&ids, process->id);
	if (set->named.count && !set->no_children)
		all = proc_processes();
	vec_each(id, &all)
		if (!find_named(set, *id) && is_descendant(set, *id))
			vec_push(&ids, *id);
	vec_free(&all);
	return ids;
}

char *process_set_describe(const struct process_set *set, const index_vec *traced)
{
	char *text = traced->count == 1 ? text_copy("process") :
					  text_format("%zu processes:", traced->count);
	size_t shown = 0;
	char *before;

	vec_each(process, &set->named) {
		if (shown == MOST_DESCRIBED || !contains(traced, process->id))
			continue;
		before = text;
		text = text_format("%s%s %u (%s)", before, shown++ ? "," : "", process->id,
				   text_file_name(process->path));
		free(before);
	}
	if (shown == traced->count)
		return text_make_printable(text);
	before = text;
	text = shown ? text_format("%s and %zu more", before, traced->count - shown) :
		       text_format("%zu process%s descended from %u", traced->count,
				   traced->count == 1 ? "" : "es", set->named.items[0].id);
	free(before);
	return text_make_printable(text);
}

int process_set_fail_as_ended(const struct process_set *set)
{
	if (set->named.count > 1)
		return fail(ESRCH, "all %zu processes have ended", set->named.count);
	return fail(ESRCH, "process %u has ended", set->named.items[0].id);
}

void process_set_free(struct process_set *set)
{
	vec_each(process, &set->named)
		close_process(process);
	vec_free(&set->named);
}

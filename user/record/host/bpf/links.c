#include "user/record/host/bpf/links.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "user/base/file.h"
#include "user/base/vec.h"
#include "user/record/host/async_close.h"
#include "user/record/host/seccomp.h"

/* Newer than the headers and the libbpf that uktrace may be built with. */
#define ATTACH_UPROBE_MULTI 48
#define UPROBE_MULTI_RETURN 1

struct uprobe_multi_attributes {
	uint32_t program, target, attach_type, flags;
	uint64_t path, offsets, counters, cookies;
	uint32_t count, uprobe_flags, process, padding;
};

#define UPROBE_SOURCE "/sys/bus/event_source/devices/uprobe"
#define COUNTER_SHIFT 32

struct probe_link {
	VEC(int) fds;
	uint32_t probes; /* behind each descriptor */
};

static int create_multiple(int program, const char *path, const struct link_request *request)
{
	struct uprobe_multi_attributes attributes = {
		.program = program,
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)request->offsets,
		.counters = (uintptr_t)request->counters,
		.cookies = (uintptr_t)request->cookies,
		.count = request->count,
		.uprobe_flags = request->returns ? UPROBE_MULTI_RETURN : 0,
		.process = request->process == EVERY_PROCESS ? 0 : request->process,
	};
	long fd = syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof(attributes));

	return fd < 0 ? -errno : (int)fd;
}

static int load_empty_program(void)
{
	static const struct bpf_insn nothing[] = { { BPF_ALU64 | BPF_MOV | BPF_K },
						   { BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = ATTACH_UPROBE_MULTI);

	return bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "Dual MIT/GPL", nothing,
			     ARRAY_SIZE(nothing), &options);
}

int links_try_program(void)
{
	int program = load_empty_program();

	return program < 0 ? program : close(program);
}

/*
 * A kernel with uprobe_multi links rejects a directory as the file with EBADF. Early ones filtered
 * by thread instead of by process; the fix for that also made them reject a negative id first.
 */
static bool has_multiple(void)
{
	int program = load_empty_program();
	const uint64_t zero = 0;
	struct link_request request = { .count = 1, .offsets = &zero, .cookies = &zero };
	bool present;

	if (program < 0)
		return false;
	present = create_multiple(program, "/", &request) == -EBADF;
	request.process = -1;
	present = present && create_multiple(program, "/", &request) == -EINVAL;
	close(program);
	return present;
}

bool links_are_single(void)
{
	static int single = -1;

	if (single < 0)
		single = !has_multiple();
	return single;
}

void links_prepare(struct bpf_program *program)
{
	if (!links_are_single())
		bpf_program__set_expected_attach_type(program, ATTACH_UPROBE_MULTI);
}

/* The number that follows `label` in one of the files that describe the source of perf events. */
static int read_source(const char *name, const char *label)
{
	char *text = file_text(UPROBE_SOURCE "/%s", name);
	const char *field = text ? file_text_field(text, label) : NULL;
	int number = field ? (int)strtol(field, NULL, 10) : -1;

	free(text);
	return number;
}

/* The kernel runs the program for every thread that shares the memory of the event's task. */
static int create_single(int program, struct perf_event_attr *probe, pid_t process, uint64_t cookie)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
	/* An event for every process needs a processor, but the program runs on them all. */
	bool all = process == EVERY_PROCESS;
	int event = seccomp_perf_event_open(probe, all ? -1 : process, all ? 0 : -1);
	int fd;

	if (event < 0)
		return event;
	fd = bpf_link_create(program, event, BPF_PERF_EVENT, &options);
	close(event); /* the link holds it */
	return fd;
}

static int add_singles(struct probe_link *link, int program, const char *path,
		       const struct link_request *request)
{
	int type = read_source("type", ""), return_bit = read_source("format/retprobe", "config:");
	struct perf_event_attr probe = { type, sizeof(probe), .uprobe_path = (uintptr_t)path };

	if (type < 0 || return_bit < 0)
		return -ENODEV;
	link->probes = 1;
	for (uint32_t i = 0; i < request->count; i++) {
		int fd;

		probe.config = (uint64_t)request->returns << return_bit |
			       (request->counters ? request->counters[i] << COUNTER_SHIFT : 0);
		probe.probe_offset = request->offsets[i];
		fd = create_single(program, &probe, request->process, request->cookies[i]);
		if (fd < 0)
			return fd;
		vec_push(&link->fds, fd);
	}
	return 0;
}

static int add_multiple(struct probe_link *link, int program, const char *path,
			const struct link_request *request)
{
	int fd = create_multiple(program, path, request);

	if (fd < 0)
		return fd;
	link->probes = request->count;
	vec_push(&link->fds, fd);
	return 0;
}

int link_create(const struct bpf_program *program, const struct link_request *request,
		struct probe_link **result)
{
	struct probe_link *link;
	char path[32];
	int status;

	if (request->process <= 0 && request->process != EVERY_PROCESS) /* 0 would mean that too */
		return -ESRCH;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", request->file);
	link = allocate(struct probe_link);
	status = (links_are_single() ? add_singles : add_multiple)(link, bpf_program__fd(program),
								   path, request);
	if (status)
		link_close(link);
	else
		*result = link;
	return status;
}

void link_close(struct probe_link *link)
{
	if (!link)
		return;
	vec_each(fd, &link->fds)
		async_close(*fd, link->probes);
	vec_free(&link->fds);
	free(link);
}

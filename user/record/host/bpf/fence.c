#include "user/record/host/bpf/fence.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <unistd.h>

#include "fence.skel.h"
#include "user/base/error.h"
#include "user/base/file.h"
#include "user/record/host/bpf/kernel_access.h"

struct fence {
	struct fence_programs *programs;
	struct bpf_link *call_end, *interrupt, *lister;
	byte_vec listing;
};

static int refuse(int error)
{
	return fail(error, "the kernel refuses the BPF programs that stop threads (%s)",
		    strerror(error));
}

int fence_load(struct fence **result)
{
	struct fence_programs *programs;
	int status = kernel_check_bpf();

	if (status)
		return status;
	if (!getenv("LIBBPF_LOG_LEVEL"))
		libbpf_set_print(NULL);
	programs = fence_programs__open_and_load();
	if (!programs)
		return refuse(errno);
	*result = duplicate(&(struct fence){ programs }, sizeof(struct fence));
	return 0;
}

int fence_attach(struct fence *fence)
{
	fence->call_end =
		fence->call_end ?: bpf_program__attach(fence->programs->progs.on_call_end);
	fence->interrupt =
		fence->interrupt ?: bpf_program__attach(fence->programs->progs.on_interrupt);
	return fence->call_end && fence->interrupt ? 0 : refuse(errno);
}

void fence_detach(struct fence *fence)
{
	bpf_link__destroy(fence->call_end);
	bpf_link__destroy(fence->interrupt);
	bpf_link__destroy(fence->lister);
	fence->call_end = fence->interrupt = fence->lister = NULL;
}

void fence_free(struct fence *fence)
{
	if (!fence)
		return;
	fence_detach(fence);
	fence_programs__destroy(fence->programs);
	vec_free(&fence->listing);
	free(fence);
}

volatile struct fence_state *fence_state(struct fence *fence)
{
	return &fence->programs->bss->fence;
}

int fence_aim(struct fence *fence, pid_t process, uint64_t harmless_signals)
{
	/* The member `task` of union bpf_iter_link_info, which headers before Linux 6.1 lack. */
	uint32_t threads_of[] = { 0, process, 0 };
	LIBBPF_OPTS(bpf_iter_attach_opts, options, .link_info = (void *)threads_of,
		    .link_info_len = sizeof(threads_of));
	LIBBPF_OPTS(bpf_test_run_opts, run);

	fence_state(fence)->harmless_signals = harmless_signals;
	fence_state(fence)->borrowed = 0;
	bpf_link__destroy(fence->lister);
	fence->lister = bpf_program__attach_iter(fence->programs->progs.list_thread, &options);
	if (!fence->lister ||
	    bpf_prog_test_run_opts(bpf_program__fd(fence->programs->progs.meet_tracer), &run))
		return refuse(errno);
	return 0;
}

int fence_list(struct fence *fence, fenced_thread_vec *threads)
{
	int fd = bpf_iter_create(bpf_link__fd(fence->lister)), status;

	if (fd < 0)
		return refuse(errno);
	fence->listing.count = threads->count = 0;
	status = file_read_rest(fd, &fence->listing);
	close(fd);
	vec_append(threads, fence->listing.items, fence->listing.count / sizeof(*threads->items));
	return status ? refuse(-status) : 0;
}

void fence_interrupt(struct fence *fence, int cpu)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);

	bpf_prog_test_run_opts(bpf_program__fd(fence->programs->progs.on_interrupt), &run);
}

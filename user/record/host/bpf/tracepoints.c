#include "user/record/host/bpf/tracepoints.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "bpf/abi.h"
#include "uktrace.skel.h"
#include "user/base/text.h"
#include "user/record/host/seccomp.h"

#define PROGRAMS(...) ((struct bpf_program *const[]){ __VA_ARGS__, NULL })
#define RAW_PREFIX "raw_tp/"
#define MOST_CONNECTIONS 16384

static void load_if(bool wanted, struct bpf_program *const *programs)
{
	for (; *programs; programs++)
		bpf_program__set_autoload(*programs, wanted);
}

void tracepoints_choose(struct programs *programs, const struct selection *selection,
			bool with_uprobes)
{
	const struct filter_spec *filter = selection->filter;
	struct shared_state *state = &programs->bss->state;
	typeof(programs->progs) *all = &programs->progs;
	bool has_waits = !filter->no_events && !filter->no_schedule;
	bool attaches = target_spec_is_given(&selection->target);
	bool has_stacks = attaches && with_uprobes;

	load_if(with_uprobes, PROGRAMS(all->on_rename, all->on_signal_sent, all->note_heart));
	load_if(with_uprobes && !selection->lifecycle_only, PROGRAMS(all->on_fault));
	load_if(has_waits, PROGRAMS(all->on_switch, all->on_waking, all->on_first_waking));
	load_if(selection->max_overhead && bpf_program__autoload(all->on_switch),
		PROGRAMS(all->sweep_wait));
	load_if(selection->kernel.wanted || bpf_program__autoload(all->on_switch),
		PROGRAMS(all->name_address));
	load_if(selection->kernel.wanted,
		PROGRAMS(all->on_call, all->on_call_end, all->on_page_fault, all->on_page_fault_end,
			 all->on_interrupt, all->on_local_timer, all->on_reschedule,
			 all->on_call_function, all->on_call_function_single, all->on_irq_work,
			 all->on_interrupt_end, all->on_softirq, all->on_softirq_end));
	load_if(attaches, PROGRAMS(all->adopt_task, all->snapshot_sleeper, all->target_file));
	load_if(has_stacks, PROGRAMS(all->on_tick, all->on_clock, all->describe_sleeper));
	load_if(has_waits && !has_stacks, PROGRAMS(all->on_switch_end));
	load_if(has_waits && has_stacks, PROGRAMS(all->on_sleep_end));
	load_if(has_waits && selection_is_separable(selection), PROGRAMS(all->on_tcp_read));
	if (bpf_program__autoload(all->on_tcp_read))
		bpf_map__set_max_entries(programs->maps.answered, MOST_CONNECTIONS);
	load_if(selection->target.cgroup, PROGRAMS(all->on_migration));
	if (!bpf_program__autoload(all->on_switch))
		state->wait_detail = WAITS_NONE;
	state->reads_call_arguments = selection->auto_arguments;
}

static int keep(struct tracepoints *tracepoints, struct bpf_link *link)
{
	if (!link)
		return -errno;
	vec_push(&tracepoints->links, link);
	return 0;
}

/* The links own the events. Those of the clock are listed too. */
static int attach_to_events(struct tracepoints *tracepoints, const struct bpf_program *program,
			    uint64_t counter, uint64_t period)
{
	bool is_clock = counter == PERF_COUNT_SW_CPU_CLOCK;
	struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
					      .size = sizeof(attributes),
					      .config = counter,
					      .sample_period = period,
					      .exclude_kernel = !is_clock,
					      .exclude_idle = is_clock };
	int status = 0;

	for (int cpu = 0; cpu < libbpf_num_possible_cpus() && !status; cpu++) {
		int fd = seccomp_perf_event_open(&attributes, -1, cpu);

		if (fd < 0) /* the processor is offline, or else faults have no known ends */
			continue;
		status = keep(tracepoints, bpf_program__attach_perf_event(program, fd));
		if (status)
			close(fd);
		else if (is_clock)
			vec_push(&tracepoints->clocks, fd);
	}
	return status;
}

static int attach_to_counters(struct tracepoints *tracepoints, const struct bpf_program *program,
			      uint64_t counter)
{
	return attach_to_events(tracepoints, program, counter, 1);
}

int tracepoints_set_clock(struct tracepoints *tracepoints, const struct programs *programs,
			  uint64_t period)
{
	vec_each(clock, &tracepoints->clocks)
		if (ioctl(*clock, PERF_EVENT_IOC_PERIOD, &period))
			return -errno;
	if (tracepoints->clocks.count)
		return 0;
	return attach_to_events(tracepoints, programs->progs.on_clock, PERF_COUNT_SW_CPU_CLOCK, period) ?:
		       (tracepoints->clocks.count ? 0 : -ENODEV);
}

/* Each processor, and each configuration of a kernel, has its own kinds of interrupt. */
static int attach_to_raw(struct tracepoints *tracepoints, const struct programs *programs,
			 const struct bpf_program *program)
{
	const char *name = bpf_program__section_name(program) + strlen(RAW_PREFIX);
	const char *entry = strstr(name, "_entry");
	int status = 0;

	if (entry && program != programs->progs.on_softirq && program != programs->progs.on_tick) {
		char *end = text_format("%.*s_exit", (int)(entry - name), name);

		status = keep(tracepoints, bpf_program__attach_raw_tracepoint(
						   programs->progs.on_interrupt_end, end));
		free(end);
	}
	status = status ?: keep(tracepoints, bpf_program__attach(program));
	return status == -ENOENT ? 0 : status;
}

static int attach(struct tracepoints *tracepoints, const struct programs *programs,
		  const struct bpf_program *program)
{
	const char *section = bpf_program__section_name(program);

	if (program == programs->progs.on_clock)
		return 0;
	if (program == programs->progs.on_page_fault_end)
		return attach_to_counters(tracepoints, program, PERF_COUNT_SW_PAGE_FAULTS_MIN) ?:
			       attach_to_counters(tracepoints, program,
						  PERF_COUNT_SW_PAGE_FAULTS_MAJ);
	if (!strcmp(section, "perf_event")) /* stands in for the tracepoint of page faults */
		return attach_to_counters(tracepoints, program, PERF_COUNT_SW_PAGE_FAULTS);
	if (program == programs->progs.adopt_task)
		return keep(tracepoints, tracepoints->search = bpf_program__attach(program));
	if (program == programs->progs.snapshot_sleeper)
		return keep(tracepoints, tracepoints->sleepers = bpf_program__attach(program));
	if (text_starts_with(section, RAW_PREFIX))
		return attach_to_raw(tracepoints, programs, program);
	if (text_starts_with(section, "tp_btf/"))
		return keep(tracepoints, bpf_program__attach(program));
	return 0;
}

int tracepoints_attach(struct tracepoints *tracepoints, struct programs *programs)
{
	struct bpf_program *program;
	int status = 0;

	bpf_object__for_each_program(program,
				     programs->obj) if (!status && bpf_program__autoload(program))
		status = attach(tracepoints, programs, program);
	return status;
}

void tracepoints_detach(struct tracepoints *tracepoints)
{
	vec_each(link, &tracepoints->links)
		bpf_link__destroy(*link);
	vec_free(&tracepoints->links);
	vec_free(&tracepoints->clocks);
}

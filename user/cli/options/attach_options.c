#include "user/cli/options/attach_options.h"

#include <errno.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/record/host/bpf/kernel_access.h"
#include "user/spec/amounts.h"

#define OVERHEAD_WHEN_ATTACHING 0.05

/* As ps, pidof and pgrep put them between ids. */
#define SEPARATORS ", \t\n"

static int refuse_second_target(void)
{
	return fail(EINVAL, "-p, --cgroup and --exe each name all that is traced; give one");
}

static int check_single(const struct options *options)
{
	return target_spec_is_given(&options->selection.target) ? refuse_second_target() : 0;
}

int take_processes(struct options *options, const char *text)
{
	struct target_spec *target = &options->selection.target;

	text += strspn(text, SEPARATORS);
	do {
		size_t length = strcspn(text, SEPARATORS);
		char *end;
		long long id = strtoll(text, &end, 10);

		if (end != text + length || id < 1 || id > INT32_MAX)
			return fail(EINVAL, "bad process id '%.*s': give a whole number from 1 up",
				    (int)length, text);
		vec_push(&target->processes, id);
		text = end + strspn(end, SEPARATORS);
	} while (*text);
	return target->cgroup || target->executable ? refuse_second_target() : 0;
}

int take_cgroup(struct options *options, const char *path)
{
	int status = *path ? check_single(options) : fail(EINVAL, "--cgroup needs a path");

	options->selection.target.cgroup = path;
	return status;
}

int take_executable(struct options *options, const char *path)
{
	int status = check_single(options);

	options->selection.target.executable = path;
	return status;
}

/* A bare number is seconds here, since nobody means a few nanoseconds. */
static int parse_period(const char *text, uint64_t *period)
{
	char *seconds = text_format("%ss", text);
	bool is_bare = !text[strspn(text, "0123456789.")];
	int status = parse_duration(is_bare ? seconds : text, period);

	free(seconds);
	if (status ? is_bare : !*period)
		return fail(EINVAL, "bad duration '%s': give a time above 0, such as 10s", text);
	return status;
}

int take_duration(struct options *options, const char *text)
{
	return parse_period(text, &options->duration);
}

int take_interval(struct options *options, const char *text)
{
	return parse_period(text, &options->interval);
}

int take_max_overhead(struct options *options, const char *text)
{
	options->overhead_is_given = true;
	options->selection.max_overhead = 0;
	if (!strcmp(text, "off") || !parse_percentage(text, &options->selection.max_overhead))
		return 0;
	return fail(EINVAL, "bad overhead '%s': give a percentage above 0 and up to 100, or off",
		    text);
}

static int check_target(const struct target_spec *target, const char *program)
{
	if (target->no_children && !target->processes.count)
		return fail(EINVAL, "--no-children is for -p; give a process id, or leave it out");
	if (!program || !target_spec_is_given(target))
		return 0;
	if (target->processes.count && *program && !program[strspn(program, "0123456789")])
		return fail(EINVAL,
			    "'%s' is not part of -p; join ids with commas, or quote them, as in "
			    "-p \"$(pidof NAME)\"",
			    program);
	return fail(EINVAL,
		    "there is a program to run, '%s', and also one to attach to; leave one out",
		    program);
}

int attach_options_settle(struct options *options)
{
	struct selection *selection = &options->selection;
	bool attaches = target_spec_is_given(&selection->target);
	const char *what = attaches ? "attaching" : "--max-overhead";
	int status = check_target(&selection->target, options->program[0]);

	if (status)
		return status;
	if (attaches && (options->fixes_addresses || options->prints_times || options->dry_run ||
			 selection->runtime_folder || watch_spec_signals(&selection->watches)))
		return fail(
			EINVAL,
			"--dry-run, --libmcount-path, --no-randomize-addr, --signal and --time are for a program that uktrace starts; leave them out when attaching");
	if (selection->target.processes.count && selection->events.sample_rate &&
	    selection->engine == ENGINE_AUTO && kernel_check_bpf()) {
		notice("without privilege for BPF, a running process is only sampled, as with --engine=none");
		selection->engine = ENGINE_NONE;
	}
	selection->slow_functions = &options->storage.slow_functions;
	selection->has_default_overhead =
		attaches && !options->overhead_is_given && selection->engine != ENGINE_NONE;
	if (selection->has_default_overhead)
		selection->max_overhead = OVERHEAD_WHEN_ATTACHING;
	if (!selection_is_separable(selection))
		return 0;
	if (selection->engine == ENGINE_MCOUNT && attaches && !selection->target.processes.count)
		return fail(EINVAL,
			    "--engine=mcount attaches only with -p; leave it out, or give the ids");
	if ((selection->engine == ENGINE_MCOUNT && !attaches) || selection->style != PROBES_PLANNED)
		return fail(
			EINVAL,
			"%s needs the bpf engine's planned probes; leave out --engine and --probes",
			what);
	if (selection->engine == ENGINE_AUTO)
		selection->engine = ENGINE_BPF;
	return 0;
}

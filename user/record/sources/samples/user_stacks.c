#include "user/record/sources/samples/user_stacks.h"

#include <fcntl.h>
#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/record/sources/samples/code_maps.h"
#include "user/symbols/functions.h"
#include "user/symbols/module_open.h"

struct walk {
	struct user_stacks *stacks;
	const struct address_space *space;
	struct page_cache *memory; /* NULL if there is a copy of the stack */
};

int user_stacks_begin(struct user_stacks *stacks, struct tasks *tasks, struct bpf_session *bpf)
{
	const struct binaries *binaries = tasks->binaries;
	uint64_t period = SECOND / (binaries->selection->events.sample_rate ?: DEFAULT_SAMPLE_RATE);
	int status = bpf_session_set_sample_period(bpf, period);

	if (status)
		return fail(-status, "cannot sample: %s; the kernel must have perf events",
			    strerror(-status));
	*stacks = (struct user_stacks){
		tasks, bpf, { binaries->catalog }, .vdso = code_maps_open_vdso(), period, period
	};
	samples_note_clock(binaries->catalog, period, false);
	return 0;
}

void user_stacks_set_period(struct user_stacks *stacks, uint64_t period)
{
	period = MAX(period, stacks->least_period);
	if (period != stacks->period && !bpf_session_set_sample_period(stacks->bpf, period))
		stacks->period = period;
}

/* The planner reads most libraries without their debug files, and its numbers must not change. */
static struct module *named_module(struct user_stacks *stacks, const struct binary *binary)
{
	struct module *module = binary->module, *copy;

	if (!module->functions_loaded || module->has_debug_names)
		return module;
	copy = table_get(&stacks->modules, (uintptr_t)binary);
	if (!copy && module_open(fcntl(module->fd, F_DUPFD_CLOEXEC, 3), module->path, &copy))
		return module;
	table_put(&stacks->modules, (uintptr_t)binary, copy);
	return copy;
}

static struct module *locate(void *context, uint64_t address, uint64_t *bias)
{
	const struct walk *walk = context;
	const struct mapping *mapping = space_mapping(walk->space, address);
	struct module *module = NULL;

	if (mapping && mapping->binary) {
		module = named_module(walk->stacks, mapping->binary);
		*bias = mapping->bias;
	} else if (mapping && mapping->start == walk->space->vdso) {
		module = walk->stacks->vdso;
		*bias = mapping->start;
	}
	if (module)
		module_load_functions(module, true);
	return module;
}

static bool read_word(void *context, uint64_t address, uint64_t *word)
{
	const struct walk *walk = context;
	struct scanner bytes = memory_map_peek_page(walk->memory, address);

	*word = scan_fixed(&bytes, sizeof(*word));
	return !bytes.overrun;
}

static void walk_stack(struct walk *walk, struct task_stacks *own, const __u64 *kernel_registers,
		       uint64_t address, struct scanner copy)
{
	struct registers registers = arch_registers_from_kernel(kernel_registers);
	struct walked_process process = { walk,
					  locate,
					  address,
					  copy.at,
					  scan_left(&copy),
					  walk->memory ? read_word : NULL,
					  .signal_return = walk->space->signal_return };

	stack_namer_walk(&walk->stacks->namer, &process, &registers, &own->signatures);
}

static void put_sleep(struct user_stacks *stacks, struct task *task, struct task_stacks *own,
		      uint64_t start)
{
	own->last_sleep = stacks->namer.sample.wait_start = start;
	stacks->namer.sample.in_kernel = true;
	task_input(task, INPUT_MARK,
		   .event = stack_namer_event(&stacks->namer, TOPIC_WAIT_STACK, 0));
}

bool user_stacks_take(struct user_stacks *stacks, struct task *task, struct task_stacks *own,
		      const struct user_stack_record *record)
{
	struct stack_namer *namer = &stacks->namer;

	if (record->sleep && record->sleep <= own->last_sleep)
		return false;
	walk_stack(&(struct walk){ stacks, task->track.space }, own, record->registers,
		   record->address, scanner_over(record->bytes, record->size));
	if (record->sleep) {
		put_sleep(stacks, task, own, record->sleep);
		return true;
	}
	namer->sample.period = record->period;
	namer->sample.in_kernel = record->in_kernel;
	task_take_event(task, &(struct side_event){
				      stack_namer_event(namer, TOPIC_SAMPLE, record->head.time),
				      namer->frames.items[0].address, namer->frames.items[0].sp });
	return true;
}

void user_stacks_take_snapshot(struct user_stacks *stacks, struct task *task,
			       struct task_stacks *own, const struct snapshot_record *snapshot)
{
	walk_stack(&(struct walk){ stacks, task->track.space }, own, snapshot->registers,
		   snapshot->address, scanner_over(snapshot->stack, snapshot->size));
	put_sleep(stacks, task, own, task->track.time);
}

/* The task may wake while its stack is read. It then sends that itself, if the kernel lets it. */
void user_stacks_read_sleeper(struct user_stacks *stacks, struct task *task,
			      struct task_stacks *own, uint64_t start)
{
	struct page_cache memory = { task->visible_id };
	struct task_stacks tentative = { 0 };
	struct sleeper before, after;

	if (start <= own->last_sleep ||
	    !bpf_session_describe_sleeper(stacks->bpf, task->id, &before) || before.sleep != start)
		return;
	vec_append(&tentative.signatures, own->signatures.items, own->signatures.count);
	walk_stack(&(struct walk){ stacks, task->track.space, &memory }, &tentative,
		   before.registers, 0, scanner_over(NULL, 0));
	if (!bpf_session_describe_sleeper(stacks->bpf, task->id, &after) || after.sleep != start) {
		vec_free(&tentative.signatures);
		return;
	}
	vec_free(&own->signatures);
	own->signatures = tentative.signatures;
	put_sleep(stacks, task, own, start);
}

static void close_module(void *module)
{
	module_close(module);
}

void user_stacks_end(struct user_stacks *stacks)
{
	if (stacks->bpf)
		samples_note_losses(stacks->namer.catalog,
				    bpf_session_state(stacks->bpf)->lost_samples);
	stack_namer_free(&stacks->namer);
	table_clear(&stacks->modules, close_module);
	module_close(stacks->vdso);
	*stacks = (struct user_stacks){ 0 };
}

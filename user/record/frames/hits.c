#include "user/record/frames/hits.h"

#include <signal.h>

#include "user/plan/analysis/known_functions.h"
#include "user/plan/uprobe/entries.h"
#include "user/record/frames/calls.h"
#include "user/record/frames/stacks.h"
#include "user/symbols/call_frames.h"

/* The traced function that a call through a pointer enters without a probe of its own. */
static uint32_t function_behind_pointer(struct task *task, const struct binary *binary,
					uint64_t target)
{
	struct instruction jump = { .target = target - process_bias(task->process, binary) };
	uint32_t function = destination_of(binary->module, &jump);

	if (function == NO_FUNCTION || !binary->plan->functions[function].selected ||
	    binary->plan->functions[function].entry == ENTRY_OWN ||
	    binary->plan->functions[function].dropped)
		return NO_FUNCTION;
	return function;
}

static bool jump_is_taken(const struct probe *probe, uint64_t flags)
{
	return !(probe->site.flags & SITE_CONDITIONAL) ||
	       arch_branch_taken(module_code(probe->binary->module, probe->site.address).at, flags);
}

static uint32_t callee_of(struct task *task, const struct probe *probe, uint64_t appended)
{
	const struct site *site = &probe->site;

	if (!(site->flags & (SITE_CALL | SITE_TAIL)))
		return NO_FUNCTION;
	if (site->flags & SITE_POINTER)
		return function_behind_pointer(task, probe->binary, appended);
	return jump_is_taken(probe, appended) ? site->callee : NO_FUNCTION;
}

/* A jump by a function with no frame may find one in its place that has ended. */
static bool ends_sibling(const struct task *task, uint64_t cfa, uint64_t return_address)
{
	const struct frame *top = task_top(task);

	return top && top->cfa == cfa && top->return_address != return_address;
}

/* A probe on a function's only instruction. Its caller's next hit is the better end, if sure. */
static bool ends_at_once(const struct task *task)
{
	return task_top(task) && !task_top(task)->covered;
}

/*
 * Under a separable plan, a call or a jump may lead to code whose return no probe will see. Its
 * frames must not stay open for later calls to fall into.
 */
static void close_hopeless(struct task *task, const struct probe *probe, uint64_t cfa)
{
	const struct plan *plan = probe->binary->plan;
	const struct frame *top = task_top(task);
	uint32_t target = probe->site.callee;
	bool is_own = target < plan->module->own_count && !plan->functions[target].problem;

	if (!top || top->cfa != cfa || task->estimates ||
	    (is_own && !plan->functions[target].dropped) ||
	    returns_place(task->process, top->return_address)->covered_since != NEVER)
		return;
	task_close_to(task, task->stack->frames.count - 1 - top->tail_callers, EXIT_UNOBSERVED);
}

/* A signal handler has returned. If it skips an entry probe, the next hit there is another call's.
 */
static void note_resumption(struct task *task, uint64_t sp, uint64_t ip)
{
	struct frame *top = task_top(task);
	uint32_t function, depth;

	if (!top || !top->provisional)
		return;
	ip -= process_bias(task->process, top->binary);
	function = module_function_at(top->binary->module, ip);
	if (function == top->function)
		top->provisional = plan_before_entry(top->binary->plan, function, ip, &depth);
	else if (sp + RETURN_SLOT == top->cfa)
		top->provisional = false;
}

bool hits_probe(struct task *task, struct probe probe, const struct hit_record *hit, size_t words)
{
	const struct site *site = &probe.site;
	uint64_t sp = hit->sp, above = sp + RETURN_SLOT;
	struct stack_observation observation = {
		hit->head.time, sp, sp, 0, probe.binary, site->address, site->function, NULL
	};
	uint64_t appended = words ? hit->words[words - 1] : 0;
	uint32_t callee = callee_of(task, &probe, appended);
	bool told = callee != NO_FUNCTION;

	task_close_dropped(task);
	observation.landing = site->flags & SITE_LANDING;
	if (site->flags & SITE_RETURN)
		readings_share_results(&task->readings, sp - RETURN_SLOT, sp);
	if (site->flags & SITE_URETPROBE)
		observation.returning = sp;
	if (site->flags & SITE_ENTRY)
		told |= calls_arrive(task,
				     &(struct arrival){ probe.binary, site->function,
							sp + (uint64_t)site->depth * RETURN_SLOT,
							hit->words, site->words,
							site->flags & SITE_LOOPS },
				     observation.time, sp);
	else
		stacks_follow(task, &observation);
	if (site->flags & SITE_RETURN && (!(site->flags & SITE_ENTRY) || ends_at_once(task)))
		observation.limit = observation.returning = above;
	told |= task_close_ended(task, &observation);
	if (probe.role == ROLE_LATE && words == 2)
		note_resumption(task, hit->words[0], hit->words[1]);

	if (callee != NO_FUNCTION && site->flags & SITE_CALL) {
		calls_open(task, probe.binary, callee, sp,
			   process_bias(task->process, probe.binary) + site->address +
				   site->length);
	} else if (callee != NO_FUNCTION) {
		const struct layout *own = probe.binary->plan->functions[site->function].arguments;

		if (own && site->flags & SITE_ENTRY)
			readings_skip(&task->readings, sp, layout_recipe(own)->count);
		observation.limit = above;
		if (ends_sibling(task, above, hit->words[0]))
			task_close_ended(task, &observation);
		calls_open(task, probe.binary, callee, above, hit->words[0]);
	}
	if (site->flags & SITE_LEAVES && jump_is_taken(&probe, appended))
		close_hopeless(task, &probe, above);
	else if (callee != NO_FUNCTION && probe.binary->plan->is_separable)
		close_hopeless(task, &probe, site->flags & SITE_CALL ? sp : above);
	task->switching = site->flags & SITE_SWITCH;
	stacks_settle(task, sp);
	readings_drop(&task->readings, UINT64_MAX);
	return told;
}

/* Whether the innermost frame at the stack pointer may be the running function's own. */
static bool may_be_frameless(const struct task *task, const struct mapping *mapping, uint64_t ip,
			     uint64_t sp)
{
	const struct frame *top = task_top(task);

	return top && top->cfa <= sp &&
	       (!mapping || !mapping->binary ||
		call_frames_is_frameless(mapping->binary->module, ip - mapping->bias));
}

/* Whether the stack pointer is what the last hit reported, if that may have been lowered. */
static bool is_settled_at(const struct task *task, uint64_t sp)
{
	return sp - task->stack->sp <= UNPUSHED_SLOT;
}

static struct stack_observation observation_at(struct task *task, uint64_t time, uint64_t ip,
					       uint64_t sp)
{
	const struct mapping *mapping = process_mapping(task->process, ip);
	const struct frame *top = task_top(task);
	bool in_vfork =
		top && top->cfa == sp && mapping && mapping->binary != top->binary &&
		function_has(&top->binary->module->functions.items[top->function], TRAIT_IS_VFORK);

	return (struct stack_observation){
		time,
		sp,
		.limit = sp - (in_vfork ||
			       (HAS_LINK_REGISTER && may_be_frameless(task, mapping, ip, sp))),
		.binary = mapping ? mapping->binary : NULL,
		.address = mapping ? ip - mapping->bias : 0,
		.function = ANY_FUNCTION
	};
}

static bool is_synchronous(const struct position_record *position)
{
	return position->signal == SIGSEGV || position->signal == SIGBUS ||
	       position->signal == SIGFPE || position->signal == SIGILL;
}

/* A probed instruction that faulted has had its hit, and gets another when it is tried again. */
static bool will_be_hit_again(struct task *task, const struct position_record *position,
			      const struct stack_observation *observation)
{
	const struct probe *last = binaries_probe(task->process->binaries, task->last_probe);

	return is_synchronous(position) && last && last->binary == observation->binary &&
	       last->site.address == observation->address && last->site.flags & SITE_ENTRY &&
	       is_settled_at(task, position->sp) && task_top(task);
}

/* Returns whether it has all that may be needed, from the return address up. */
static bool find_words(const struct position_record *position, uint32_t depth,
		       struct arrival *arrival)
{
	if (HAS_LINK_REGISTER) {
		arrival->words = &position->link;
		arrival->word_count = 1;
		return true;
	}
	arrival->words = position->words + (depth < POSITION_WORDS ? depth : 0);
	arrival->word_count = depth < POSITION_WORDS ? POSITION_WORDS - depth : 0;
	return depth + MAX_HIT_WORDS <= POSITION_WORDS && position->words[depth];
}

/* Opens the frame of a function that was interrupted before its entry probe. */
static bool arrive_early(struct task *task, const struct position_record *position,
			 const struct stack_observation *observation)
{
	struct binary *binary = (struct binary *)observation->binary;
	uint32_t function = module_function_at(binary->module, observation->address), depth;
	uint64_t sp = position->sp - UNPUSHED_SLOT;
	struct arrival arrival;

	if (function == NO_FUNCTION || binary->plan->functions[function].dropped ||
	    !plan_before_entry(binary->plan, function, observation->address, &depth))
		return false;
	if (will_be_hit_again(task, position, observation)) {
		task_top(task)->provisional = true;
		return false;
	}
	arrival = (struct arrival){ binary, function, sp + (uint64_t)depth * RETURN_SLOT,
				    .provisional = true };
	if (!find_words(position, depth, &arrival) && !is_synchronous(position))
		return false;
	calls_arrive(task, &arrival, observation->time, sp);
	stacks_settle(task, sp);
	return true;
}

static bool is_planned(const struct stack_observation *observation)
{
	return observation->binary && observation->binary->plan &&
	       observation->binary->plan->style != PROBES_CLASSIC;
}

void hits_fault(struct task *task, const struct position_record *position)
{
	struct stack_observation observation =
		observation_at(task, position->head.time, position->ip, position->sp);

	/* Values are read only at probes, which matters more than where a fault's time goes. */
	if (is_planned(&observation) &&
	    !selection_wants_readings(task->process->binaries->selection) &&
	    stacks_unchanged(task, &observation) && task_sees_all_returns(task, &observation) &&
	    !arrive_early(task, position, &observation))
		task_close_ended(task, &observation);
}

/*
 * A hit may have opened the frame of a call that has yet to be made. The kernel makes it in steps:
 * before it pushes the return address, it moves on to that address, or to the callee.
 */
static bool is_at_last_probe(struct task *task, const struct stack_observation *observation)
{
	const struct probe *last = binaries_probe(task->process->binaries, task->last_probe);
	const struct frame *top = task_top(task);

	if (!last || !is_settled_at(task, observation->sp))
		return false;
	if (last->site.flags & SITE_CALL && observation->binary == top->binary &&
	    observation->address == top->binary->module->functions.items[top->function].address)
		return true;
	return last->binary == observation->binary &&
	       observation->address - last->site.address <=
		       (last->site.flags & SITE_CALL ? last->site.length : 1U);
}

/*
 * The C library jumps out of an ending thread's frames, and they stay open as those of exit() do.
 * Of a cancellation, nothing shows but that a return which was sure to bring a hit has not.
 */
static bool is_ending(const struct task *task)
{
	return task->is_exiting || (task->thread_group->cancels_threads && task_top(task)->covered);
}

/* No probe is put off past a system call. Elsewhere a hit may be just ahead, and know better. */
void hits_interruption(struct task *task, const struct task_notice *notice)
{
	struct stack_observation observation =
		observation_at(task, notice->event.time, notice->ip, notice->sp);
	const struct frame *top = task_top(task);

	if (!top || top->cfa > observation.limit || !observation.binary ||
	    frame_plan(top)->uretprobe || !stacks_unchanged(task, &observation) ||
	    is_at_last_probe(task, &observation))
		return;
	if ((notice->in_system_call && !is_ending(task)) ||
	    (!selection_wants_readings(task->process->binaries->selection) &&
	     task_sees_all_returns(task, &observation)))
		task_close_ended(task, &observation);
}

/* On the last level that filters let through, a handler has no probes, but did run. */
static void note_unprobed_handler(struct task *task, uint64_t handler)
{
	const struct mapping *mapping = process_mapping(task->process, handler);
	const struct binary *binary = mapping ? mapping->binary : NULL;
	uint32_t function = binary && binary->plan ?
				    function_behind_pointer(task, binary, handler) :
				    NO_FUNCTION;

	if (function == NO_FUNCTION)
		return;
	function += binary->first_function;
	task_emit(task, (struct event){ .kind = EVENT_ENTRY, .function = function });
	task_emit(task, (struct event){ .kind = EVENT_EXIT,
					.function = function,
					.manner = EXIT_UNOBSERVED });
}

void hits_signal(struct task *task, const struct position_record *position)
{
	struct stack_observation observation =
		observation_at(task, position->head.time, position->ip, position->sp);

	if (stacks_unchanged(task, &observation) &&
	    !(is_planned(&observation) && arrive_early(task, position, &observation)))
		task_close_ended(task, &observation);
	task_advance(task, observation.time);
	task->signal_time = task->time;
	if (position->restorer && is_synchronous(position) && task_top(task) &&
	    task_top(task)->provisional)
		returns_watch(task->process, returns_place(task->process, position->restorer), NULL,
			      NO_FUNCTION);
	if (position->handler)
		note_unprobed_handler(task, position->handler);
	if (position->handler_stack_size && !task->signal_stack.size) {
		task->signal_stack.start = position->handler_stack;
		task->signal_stack.size = position->handler_stack_size;
		task->signal_stack.floor = task->stack->frames.count;
	}
}

void hits_reading(struct task *task, const struct reading_record *record)
{
	byte_vec *bytes = readings_for(&task->readings, record->slot, record->results);
	struct reading reading = record->reading;

	reading.length = reading.has_text ? strnlen(record->text, TEXT_BYTES) : 0;
	vec_append(bytes, &reading, sizeof(reading));
	vec_append(bytes, record->text, READING_BYTES(reading.length) - sizeof(reading));
}

void hits_lost(struct task *task, const struct lost_record *record)
{
	const struct frame *top;

	readings_drop(&task->readings, UINT64_MAX);
	task_close_kernel_frames(task, 0, EXIT_UNOBSERVED);
	while ((top = task_top(task)) && top->cfa <= record->loss.highest + RETURN_SLOT)
		task_close_to(task, task->stack->frames.count - 1, EXIT_UNOBSERVED);
	stacks_settle(task, task->stack->sp);
	task_advance(task, record->head.time);
	task_emit(task, (struct event){ .kind = EVENT_LOST, .value = record->loss.hits });
}

#include "user/record/frames/hits.h"

#include <signal.h>

#include "bpf/abi.h"
#include "user/plan/analysis/known_functions.h"
#include "user/plan/uprobe/entries.h"
#include "user/record/frames/calls.h"
#include "user/record/frames/exits.h"
#include "user/record/frames/returns.h"
#include "user/record/frames/stacks.h"
#include "user/symbols/call_frames.h"

/* The traced function that a call through a pointer enters without a probe of its own. */
static uint32_t function_behind_pointer(struct track *track, const struct binary *binary,
					uint64_t target)
{
	struct instruction jump = { .target = target - space_bias(track->space, binary) };
	uint32_t function = destination_of(binary->module, &jump);

	if (function == NO_FUNCTION || !binary->plan->functions[function].selected ||
	    binary->plan->functions[function].entry == ENTRY_OWN ||
	    binary->plan->functions[function].dropped)
		return NO_FUNCTION;
	return function;
}

static bool jump_is_taken(const struct input *hit, uint64_t flags)
{
	return !(hit->site.flags & SITE_CONDITIONAL) ||
	       arch_branch_taken(module_code(hit->binary->module, hit->site.address).at, flags);
}

static uint32_t callee_of(struct track *track, const struct input *hit, uint64_t appended)
{
	const struct site *site = &hit->site;

	if (!(site->flags & (SITE_CALL | SITE_TAIL)))
		return NO_FUNCTION;
	if (site->flags & SITE_POINTER)
		return function_behind_pointer(track, hit->binary, appended);
	return jump_is_taken(hit, appended) ? site->callee : NO_FUNCTION;
}

/* At a tail call from an untraced function, the frame with that `cfa` may be an ended sibling. */
static bool ends_sibling(const struct track *track, uint64_t cfa, uint64_t return_address)
{
	const struct frame *top = track_top(track);

	return top && top->cfa == cfa && top->return_address != return_address;
}

/* For a function of one instruction: it ends at this hit, unless its return is covered. */
static bool ends_at_once(const struct track *track)
{
	return track_top(track) && !track_top(track)->covered;
}

/*
 * Under a separable plan, a call or a jump may lead to code whose return no probe will see. Its
 * frames must not stay open for later calls to fall into.
 */
static void close_uncovered(struct track *track, const struct plan *plan, uint32_t target,
			    uint64_t cfa)
{
	const struct frame *top = track_top(track);
	bool is_own = target < plan->module->own_count && !plan->functions[target].problem;

	if (!top || top->cfa != cfa || track->estimates ||
	    (is_own && !plan->functions[target].dropped) ||
	    returns_place(track->space, top->return_address)->covered_since != NEVER)
		return;
	exits_close_to(track, track->stack->frames.count - 1 - top->tail_callers, EXIT_UNOBSERVED);
}

/* The thread may have just jumped to a function whose entry will now be ignored. */
void hits_note_removals(struct track *track, bool uncovers_all)
{
	exits_uncover_returns(track, uncovers_all);
	if (track->jumped_cfa && track->last_site.flags & SITE_LEAVES)
		close_uncovered(track, track->last_binary->plan, track->last_site.callee,
				track->jumped_cfa);
}

/* A signal handler has returned. If it skipped an entry probe, no hit is due for that frame. */
static void note_resumption(struct track *track, uint64_t sp, uint64_t ip)
{
	struct frame *top = track_top(track);
	uint32_t function, depth;

	if (!top || !top->provisional)
		return;
	ip -= space_bias(track->space, top->binary);
	function = module_function_at(top->binary->module, ip);
	if (function == top->function)
		top->provisional = plan_before_entry(top->binary->plan, function, ip, &depth);
	else if (sp + RETURN_SLOT == top->cfa)
		top->provisional = false;
}

bool hits_probe(struct track *track, const struct input *hit)
{
	const struct site *site = &hit->site;
	const uint64_t *words = hit->data;
	size_t count = hit->size / sizeof(*words);
	uint64_t sp = hit->sp, above = sp + RETURN_SLOT;
	struct stack_observation observation = {
		hit->time, sp, sp, 0, hit->binary, site->address, site->function, NULL
	};
	uint64_t appended = count ? words[count - 1] : 0;
	uint32_t callee = callee_of(track, hit, appended);
	bool has_effect = callee != NO_FUNCTION;

	exits_close_dropped(track);
	observation.landing = site->flags & SITE_LANDING;
	if (site->flags & SITE_RETURN)
		readings_share_results(&track->readings, sp - RETURN_SLOT, sp);
	if (site->flags & SITE_URETPROBE)
		observation.returning = sp;
	if (site->flags & SITE_ENTRY)
		has_effect |= calls_observe_entry(
			track,
			&(struct entry_observation){ hit->binary, site->function,
						     sp + (uint64_t)site->depth * RETURN_SLOT,
						     words, site->words, site->flags & SITE_LOOPS },
			observation.time, sp);
	else
		stacks_follow(track, &observation);
	if (site->flags & SITE_RETURN && (!(site->flags & SITE_ENTRY) || ends_at_once(track)))
		observation.limit = observation.returning = above;
	has_effect |= exits_close_ended(track, &observation);
	if (count == 2 && !site->flags) /* on the way back from a signal handler */
		note_resumption(track, words[0], words[1]);

	if (callee != NO_FUNCTION && site->flags & SITE_CALL) {
		uint64_t next =
			space_bias(track->space, hit->binary) + site->address + site->length;

		calls_open(track, (struct frame){ sp, next, hit->binary, callee }, ENTRY_CALLED);
	} else if (callee != NO_FUNCTION) {
		const struct layout *own = hit->binary->plan->functions[site->function].arguments;

		if (own && site->flags & SITE_ENTRY)
			readings_skip(&track->readings, sp, layout_recipe(own)->count);
		observation.limit = above;
		if (ends_sibling(track, above, words[0]))
			exits_close_ended(track, &observation);
		calls_open(track, (struct frame){ above, words[0], hit->binary, callee },
			   ENTRY_CALLED);
	}
	track->jumped_cfa = site->flags & SITE_LEAVES && jump_is_taken(hit, appended) ? above : 0;
	if (track->jumped_cfa)
		close_uncovered(track, hit->binary->plan, site->callee, above);
	else if (callee != NO_FUNCTION && hit->binary->plan->is_separable)
		close_uncovered(track, hit->binary->plan, site->callee,
				site->flags & SITE_CALL ? sp : above);
	track->switching = site->flags & SITE_SWITCH;
	stacks_settle(track, sp);
	readings_drop(&track->readings, UINT64_MAX);
	return has_effect;
}

/* Whether the innermost frame at the stack pointer may be the running function's own. */
static bool may_be_frameless(const struct track *track, const struct mapping *mapping, uint64_t ip,
			     uint64_t sp)
{
	const struct frame *top = track_top(track);

	return top && top->cfa <= sp &&
	       (!mapping || !mapping->binary ||
		call_frames_is_frameless(mapping->binary->module, ip - mapping->bias));
}

/* Whether `sp` is that of the last hit, which may have been lowered by UNPUSHED_SLOT. */
static bool is_settled_at(const struct track *track, uint64_t sp)
{
	return sp - track->stack->sp <= UNPUSHED_SLOT;
}

static struct stack_observation observation_at(struct track *track, uint64_t time, uint64_t ip,
					       uint64_t sp)
{
	const struct mapping *mapping = space_mapping(track->space, ip);
	const struct frame *top = track_top(track);
	bool in_vfork =
		top && top->cfa == sp && mapping && mapping->binary != top->binary &&
		function_has(&top->binary->module->functions.items[top->function], TRAIT_IS_VFORK);

	return (struct stack_observation){
		time,
		sp,
		.limit = sp - (in_vfork ||
			       (HAS_LINK_REGISTER && may_be_frameless(track, mapping, ip, sp))),
		.binary = mapping ? mapping->binary : NULL,
		.address = mapping ? ip - mapping->bias : 0,
		.function = ANY_FUNCTION
	};
}

static bool is_synchronous(const struct input *position)
{
	return position->trap.signal == SIGSEGV || position->trap.signal == SIGBUS ||
	       position->trap.signal == SIGFPE || position->trap.signal == SIGILL;
}

/* A probed instruction that faulted has had its hit, and gets another when it is tried again. */
static bool will_be_hit_again(struct track *track, const struct input *position,
			      const struct stack_observation *observation)
{
	const struct site *last = &track->last_site;

	return is_synchronous(position) && track->last_binary &&
	       track->last_binary == observation->binary && last->address == observation->address &&
	       last->flags & SITE_ENTRY && is_settled_at(track, position->sp) && track_top(track);
}

/* Finds the stack's words from the return address up. Returns whether all were captured. */
static bool find_words(const struct input *position, uint32_t depth,
		       struct entry_observation *entry)
{
	size_t count = position->size / sizeof(*entry->words);

	if (HAS_LINK_REGISTER) {
		entry->words = &position->trap.link;
		entry->word_count = 1;
		return true;
	}
	entry->words = (const uint64_t *)position->data + (depth < count ? depth : 0);
	entry->word_count = depth < count ? count - depth : 0;
	return depth + MAX_HIT_WORDS <= count && *entry->words;
}

/* Opens the frame of a function that was interrupted before its entry probe. */
static bool open_before_probe(struct track *track, const struct input *position,
			      const struct stack_observation *observation)
{
	struct binary *binary = (struct binary *)observation->binary;
	uint32_t function = module_function_at(binary->module, observation->address), depth;
	uint64_t sp = position->sp - UNPUSHED_SLOT;
	struct entry_observation entry;

	if (function == NO_FUNCTION || binary->plan->functions[function].dropped ||
	    !plan_before_entry(binary->plan, function, observation->address, &depth))
		return false;
	if (will_be_hit_again(track, position, observation)) {
		track_top(track)->provisional = true;
		return false;
	}
	entry = (struct entry_observation){ binary, function, sp + (uint64_t)depth * RETURN_SLOT,
					    .provisional = true };
	if (!find_words(position, depth, &entry) && !is_synchronous(position))
		return false;
	calls_observe_entry(track, &entry, observation->time, sp);
	stacks_settle(track, sp);
	return true;
}

static bool is_planned(const struct stack_observation *observation)
{
	return observation->binary && observation->binary->plan &&
	       observation->binary->plan->style != PROBES_CLASSIC;
}

void hits_fault(struct track *track, const struct input *position)
{
	struct stack_observation observation =
		observation_at(track, position->time, position->ip, position->sp);

	/* Values are read only at probes, so with values a fault must not open or close frames. */
	if (is_planned(&observation) && !selection_wants_readings(track->space->selection) &&
	    stacks_unchanged(track, &observation) && exits_sees_all_returns(track, &observation) &&
	    !open_before_probe(track, position, &observation))
		exits_close_ended(track, &observation);
}

/*
 * A hit may have opened the frame of a call that has yet to be made. The kernel makes it in steps:
 * before it pushes the return address, it moves on to that address, or to the callee.
 */
static bool is_at_last_probe(struct track *track, const struct stack_observation *observation)
{
	const struct site *last = &track->last_site;
	const struct frame *top = track_top(track);

	if (!track->last_binary || !is_settled_at(track, observation->sp))
		return false;
	if (last->flags & SITE_CALL && observation->binary == top->binary &&
	    observation->address == top->binary->module->functions.items[top->function].address)
		return true;
	return track->last_binary == observation->binary &&
	       observation->address - last->address <=
		       (last->flags & SITE_CALL ? last->length : 1U);
}

/*
 * The C library jumps out of an exiting thread's frames, and they stay open as those of exit() do.
 * The only sign of a cancellation is that a covered return has brought no hit.
 */
static bool is_ending(const struct track *track)
{
	return track->is_exiting || (track->space->cancels_threads && track_top(track)->covered);
}

/* Closes the frames that have lost their probes, also beneath a handler that has returned. */
static const struct frame *surviving_top(struct track *track, uint64_t sp)
{
	if (!track_top(track) && track->is_handler_seen)
		stacks_leave_signal_stack(track, &(struct stack_observation){ .sp = sp });
	exits_close_dropped(track);
	return track_top(track);
}

/* No return's probe lies beyond a system call. Elsewhere a more exact hit may be just ahead. */
void hits_interruption(struct track *track, const struct input *event)
{
	const struct frame *top = event->event.kind == EVENT_SWITCH_IN ?
					  track_top(track) :
					  surviving_top(track, event->sp);
	struct stack_observation observation =
		observation_at(track, event->time, event->ip, event->sp);

	if (!top || top->cfa > observation.limit || !observation.binary ||
	    frame_plan(top)->uretprobe || !stacks_unchanged(track, &observation) ||
	    is_at_last_probe(track, &observation))
		return;
	if ((event->origin.in_system_call && !is_ending(track)) ||
	    (!selection_wants_readings(track->space->selection) &&
	     exits_sees_all_returns(track, &observation)))
		exits_close_ended(track, &observation);
}

/* A signal handler at the depth limit has no probes, so its call is emitted from the signal. */
static void note_unprobed_handler(struct track *track, uint64_t handler)
{
	const struct binary *binary = space_code_at(track->space, &(uint64_t){ handler });
	uint32_t function = binary && binary->plan ?
				    function_behind_pointer(track, binary, handler) :
				    NO_FUNCTION;

	if (function == NO_FUNCTION)
		return;
	function += binary->first_function;
	track_emit(track, (struct event){ .kind = EVENT_ENTRY, .function = function });
	track_emit(track, (struct event){ .kind = EVENT_EXIT,
					  .function = function,
					  .manner = EXIT_UNOBSERVED });
}

void hits_signal(struct track *track, const struct input *position)
{
	struct stack_observation observation =
		observation_at(track, position->time, position->ip, position->sp);

	stacks_leave_signal_stack(track, &observation);
	if (track->space->has_lost_fibers) /* a handler's first hit does not tell the stack */
		stacks_follow(track, &observation);
	if (stacks_unchanged(track, &observation) &&
	    !(is_planned(&observation) && open_before_probe(track, position, &observation)))
		exits_close_ended(track, &observation);
	track_advance(track, observation.time);
	track->signal_time = track->time;
	if (position->trap.restorer && is_synchronous(position) && track_top(track) &&
	    track_top(track)->provisional)
		returns_watch(track->space, position->trap.restorer, NULL, NO_FUNCTION);
	if (position->trap.handler)
		note_unprobed_handler(track, position->trap.handler);
	if (position->trap.handler_stack_size && !track->signal_stack.size) {
		track->signal_stack.start = position->trap.handler_stack;
		track->signal_stack.size = position->trap.handler_stack_size;
		track->interrupted = track->stack->frames.count;
		track->is_handler_seen = false;
	}
}

static bool is_watched(const struct frame *frame)
{
	const struct planned_function *function = frame_plan(frame);

	return frame->covered || (function->exposed && !function->leaks && !function->dropped);
}

/*
 * A frame whose return no probe watched has ended if it lies below the stack pointer. One above it
 * may have ended too, unless a library call or a signal shows that the thread ended inside it.
 */
void hits_close_unwatched(struct track *track, uint64_t sp)
{
	const struct frame *frames = track->stack->frames.items, *top = surviving_top(track, sp);
	struct stack_observation observation = { .sp = sp };
	size_t count = track->stack->frames.count, first = 0;

	if (!top || track->signal_stack.size || !stacks_unchanged(track, &observation))
		return;
	while (count && frames[count - 1].cfa <= sp)
		count--;
	if (count == track->stack->frames.count && top->function < top->binary->module->own_count &&
	    track->signal_time != track->time && !frame_plan(frames)->uretprobe) {
		while (first < count && is_watched(&frames[first]))
			first++;
		count = first;
	}
	if (count < track->stack->frames.count && !is_watched(&frames[count]))
		exits_close_to(track, count, EXIT_UNOBSERVED);
}

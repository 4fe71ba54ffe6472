#include "user/record/frames/calls.h"

#include "bpf/abi.h"
#include "user/plan/analysis/known_functions.h"
#include "user/plan/captures.h"
#include "user/record/frames/backtraces.h"
#include "user/record/frames/counters.h"
#include "user/record/frames/exits.h"
#include "user/record/frames/returns.h"
#include "user/record/frames/stack_segments.h"
#include "user/record/frames/stacks.h"

/* Tail calls show as nested. Their chain has no bound, so past this depth they show as siblings. */
#define MOST_TAIL_CALLERS 65535

struct chain {
	struct frame frames[MAX_HIT_WORDS]; /* innermost first */
	size_t count;
	const struct return_place *place; /* of the outermost */
};

static bool is_import(const struct frame *frame)
{
	return frame->function >= frame->binary->module->own_count;
}

static const struct function *symbol_of(const struct frame *frame)
{
	return &frame->binary->module->functions.items[frame->function];
}

static void watch_return(struct track *track, struct frame *frame)
{
	struct return_place *place = returns_place(track->space, frame->return_address);
	const struct planned_function *function = frame_plan(frame);
	bool sees_own_return = frame->binary->plan->is_separable && !function->leaks;

	if (place->covered_since == NEVER && !function->uretprobe && !sees_own_return)
		returns_watch(track->space, frame->return_address, frame->binary, frame->function);
	frame->covered = place->covered_since < track->time;
	place->has_calls = true;
}

static const uint8_t *arguments_of(struct track *track, const struct frame *frame)
{
	const struct layout *layout = frame_plan(frame)->arguments;

	return layout ? readings_arguments(&track->readings, track->space, layout,
					   frame->cfa - RETURN_SLOT) :
			NULL;
}

void calls_open(struct track *track, struct frame frame, enum entry_manner manner)
{
	const struct planned_function *plan = frame_plan(&frame);
	const struct frame *top = track_top(track);
	struct event entry = { .kind = EVENT_ENTRY, .manner = manner };

	if (top && top->cfa == frame.cfa && frame.cfa % RETURN_SLOT == 0) {
		frame.tail_callers = top->tail_callers + 1;
		if (top->tail_callers == MOST_TAIL_CALLERS) {
			frame.tail_callers--;
			exits_close_top(track, EXIT_RETURNED);
		}
	}
	if (track->space->prober && !track->estimates)
		watch_return(track, &frame);
	frame.needs_slow_path = plan->switches_stacks || plan->bare_return || plan->splits_stack ||
				plan->result || plan->counters;
	frame.pauses = plan->pauses;
	track->is_exiting |= plan->ends_thread;
	track->space->cancels_threads |= plan->cancels_thread;
	track_flush_import(track);
	entry.values = manner == ENTRY_CALLED ? arguments_of(track, &frame) : NULL;
	entry.function = frame.shown = frame.binary->first_function + frame.function;
	vec_push(&track->stack->frames, frame);
	if (!is_import(&frame) || !track->sink.put || plan->counters) {
		track_emit(track, entry);
		if (plan->counters & RESULT_STACK && manner == ENTRY_CALLED)
			backtraces_note_entry(track, &frame, &entry);
		if (plan->counters && manner == ENTRY_CALLED)
			counters_note_entry(track, &frame);
		return;
	}
	track_close_kernel_frames(track, 0, EXIT_UNOBSERVED);
	entry.time = track->time;
	entry.overhead = track->overhead;
	track->pending_import = entry;
	track->has_pending_import = true;
}

/* Whether a library call leads to this function, as against one that the library jumps on to. */
static bool is_definition(const struct frame *import, const struct frame *frame)
{
	struct table *known = &frame->binary->definitions;
	uint64_t key = (uint64_t)import->shown << 32 | frame->function;
	static bool answers[] = { false, true };
	bool *answer = table_get(known, key);
	GElf_Sym symbol;

	if (symbol_of(import)->flags & FUNCTION_RESOLVED)
		return true;
	if (is_import(frame))
		return !strcmp(symbol_of(import)->name, symbol_of(frame)->name);
	if (!answer) {
		answer = &answers[module_find_symbol(frame->binary->module, symbol_of(import)->name,
						     &symbol) &&
				  (symbol.st_value == symbol_of(frame)->address ||
				   GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC)];
		table_put(known, key, answer);
	}
	return *answer;
}

/* A call that is traced on both sides counts once, under the name that the caller used. */
static bool merge_with_import(struct track *track, const struct frame *frame)
{
	struct frame *top = track_top(track);

	if (!top || (top->cfa != frame->cfa && frame->cfa % RETURN_SLOT == 0) || !is_import(top) ||
	    !is_definition(top, frame))
		return false;
	if (track->has_pending_import && !strcmp(symbol_of(top)->name, symbol_of(frame)->name))
		track->pending_import.function = top->shown =
			frame->binary->first_function + frame->function;
	if (track->has_pending_import && !track->pending_import.values)
		track->pending_import.values = arguments_of(track, frame);
	top->binary = frame->binary;
	top->function = frame->function;
	top->pauses = frame_plan(frame)->pauses;
	top->provisional = frame->provisional;
	top->needs_slow_path = true;
	return true;
}

static void read_chain(struct track *track, const struct entry_observation *entry,
		       struct chain *chain)
{
	uint32_t function = entry->function;

	chain->count = 0;
	for (size_t at = 0;; at += 1 + chain->place->depth) {
		uint64_t address = at < entry->word_count ? entry->words[at] : 0;

		chain->frames[chain->count++] =
			(struct frame){ entry->slot + (at + 1) * RETURN_SLOT, address,
					entry->binary, function };
		chain->place = returns_place(track->space, address);
		if (!chain->place->implies_entry || chain->place->binary != entry->binary ||
		    chain->place->callee != function || chain->count == MAX_HIT_WORDS)
			break;
		function = chain->place->caller;
	}
	chain->frames[0].provisional = entry->provisional;
}

/* Call this when a provisional frame passes its entry probe, which may have covered its return. */
static void review_cover(struct track *track, struct frame *frame, uint64_t time)
{
	uint64_t since = returns_place(track->space, frame->return_address)->covered_since;

	frame->covered |= since < time || since < track->time;
}

/* Shortens the chain to the frames that are not open yet. Returns whether any were. */
static bool skip_provisional(struct track *track, struct chain *chain,
			     struct stack_observation *observation)
{
	const struct frame *outermost = &chain->frames[chain->count - 1];
	struct frame *frames = track->stack->frames.items;

	for (size_t i = track->stack->frames.count; i-- && frames[i].cfa <= outermost->cfa;) {
		for (size_t j = 0; frames[i].provisional && j < chain->count; j++) {
			if (!same_call(&frames[i], &chain->frames[j]))
				continue;
			frames[i].provisional = chain->frames[j].provisional;
			frames[i].return_address = chain->frames[j].return_address;
			review_cover(track, &frames[i], observation->time);
			observation->limit = frames[i].cfa - 1;
			chain->count = j;
			return true;
		}
		if (frames[i].tail_callers && frames[i].cfa >= chain->frames[0].cfa)
			break;
	}
	return false;
}

/* The innermost frame that has not surely ended when a call begins at `cfa`. */
static const struct frame *innermost_at(const struct track *track, uint64_t cfa)
{
	const struct frame *frame = track_top(track);

	while (frame && frame->cfa < cfa)
		frame = frame == track->stack->frames.items ? NULL : frame - 1;
	return frame && frame->cfa == cfa ? frame : NULL;
}

/* Whether a function that no chain of tail calls leads back to is in the one that ends at `last`.
 */
static bool repeats_in_chain(const struct frame *last, const struct frame *new)
{
	if (frame_plan(new)->reentered || !new->binary->plan->is_separable || is_import(new))
		return false;
	for (const struct frame *frame = last - last->tail_callers; frame <= last; frame++)
		if (same_call(frame, new))
			return true;
	return false;
}

/* Whether `old`, which has the same frame address, jumped to `new` instead of returning. */
static bool is_tail_call(const struct frame *old, const struct frame *new,
			 const struct return_place *place)
{
	const struct frame *first = old - old->tail_callers;

	/* The second function finds the kernel's trampoline where the return address was. */
	if (frame_plan(old)->uretprobe)
		return !place->binary;
	if (old->return_address != new->return_address || !frame_plan(old)->tail_calls ||
	    repeats_in_chain(old, new))
		return false;
	if (place->binary == new->binary && place->callee == new->function)
		return frame_plan(new)->reentered;
	return (old->covered && !old->binary->plan->is_outline) || !same_call(first, new);
}

/*
 * With -e, a call that has ended may lie higher on the stack than the next: its caller has pushed
 * arguments since, or it ran before main. So whatever is open inside the caller has ended too.
 */
static void end_siblings(const struct track *track, const struct frame *new,
			 struct stack_observation *observation)
{
	const struct frame *frames = track->stack->frames.items;
	size_t count = track->stack->frames.count, kept = count;
	bool is_main = function_has(symbol_of(new), TRAIT_IS_MAIN);

	if (!is_main && !observation->binary)
		return;
	while (kept &&
	       (frames[kept - 1].cfa <= new->cfa ||
		!((frames[kept - 1].binary == observation->binary &&
		   frames[kept - 1].function == observation->function) ||
		  (is_main && function_has(symbol_of(&frames[kept - 1]), TRAIT_LEADS_TO_MAIN)))))
		kept--;
	if (kept == count || frames[kept].cfa <= new->cfa ||
	    (kept ? frames[kept - 1].cfa == frames[kept].cfa : !is_main))
		return;
	observation->limit = frames[kept].cfa;
}

bool calls_observe_entry(struct track *track, const struct entry_observation *entry, uint64_t time,
			 uint64_t sp)
{
	struct stack_observation observation = { time, sp, .entered = entry->binary };
	const struct frame *outermost, *same_cfa;
	struct chain chain;

	read_chain(track, entry, &chain);
	outermost = &chain.frames[chain.count - 1];
	stack_segments_enter(track, outermost);
	observation.limit = outermost->cfa;
	observation.binary = chain.place->binary;
	observation.address = chain.place->address;
	observation.function = chain.place->caller;
	stacks_leave_signal_stack(track, &observation);
	same_cfa = innermost_at(track, outermost->cfa);
	observation.synthetic =
		chain.place->synthetic && entry->word_count && !frame_plan(outermost)->uretprobe &&
		!(same_cfa && same_cfa->return_address == outermost->return_address);
	if (!chain.place->signal_return)
		stacks_follow(track, &observation);
	same_cfa = innermost_at(track, outermost->cfa);
	if (!skip_provisional(track, &chain, &observation) && same_cfa) {
		if (entry->loops && same_call(same_cfa, outermost) &&
		    (same_cfa->return_address == outermost->return_address ||
		     frame_plan(same_cfa)->uretprobe)) {
			chain.count = 0;
			observation.binary = entry->binary;
			observation.function = entry->function;
			observation.limit--;
		} else if (is_tail_call(same_cfa, outermost, chain.place)) {
			observation.limit--;
		}
	}
	if (track->estimates && chain.count)
		end_siblings(track, outermost, &observation);
	exits_close_ended(track, &observation);
	for (size_t i = chain.count; i--;)
		if (i + 1 < chain.count || !merge_with_import(track, &chain.frames[i]))
			calls_open(track, chain.frames[i], ENTRY_CALLED);
	return chain.count;
}

void calls_enter(struct track *track, struct binary *binary, uint32_t function,
		 struct stack_observation *observation, uint16_t return_address)
{
	struct frame frame = { observation->limit, return_address, binary, function };
	const struct frame *same_cfa;

	observation->entered = binary;
	stack_segments_enter(track, &frame);
	stacks_follow(track, observation);
	if (merge_with_import(track, &frame))
		return;
	same_cfa = innermost_at(track, frame.cfa);
	if (same_cfa && calls_is_tail_call(same_cfa, &frame))
		observation->limit--;
	if (track->estimates)
		end_siblings(track, &frame, observation);
	exits_close_ended(track, observation);
	calls_open(track, frame, ENTRY_CALLED);
}

void calls_open_inside(struct track *track, struct binary *binary, uint32_t function, uint64_t sp)
{
	struct frame frame = { sp + 1, 0, binary, function };

	if (!merge_with_import(track, &frame))
		calls_open(track, frame, ENTRY_CALLED);
}

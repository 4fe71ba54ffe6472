#include "user/record/frames/calls.h"

#include "user/plan/analysis/known_functions.h"
#include "user/plan/captures.h"
#include "user/record/frames/backtraces.h"
#include "user/record/frames/counters.h"
#include "user/record/frames/stack_segments.h"
#include "user/record/frames/stacks.h"

/* Tail calls show as nested. A chain of them needs no stack, so past this they show in a row. */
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

static void watch_return(struct task *task, struct frame *frame)
{
	struct return_place *place = returns_place(task->process, frame->return_address);
	const struct planned_function *function = frame_plan(frame);
	bool sees_own_return = frame->binary->plan->is_separable && !function->leaks;

	if (place->covered_since == NEVER && !function->uretprobe && !sees_own_return)
		returns_watch(task->process, place, frame->binary, frame->function);
	frame->covered = place->covered_since < task->time;
}

static const uint8_t *arguments_of(struct task *task, const struct frame *frame)
{
	const struct layout *layout = frame_plan(frame)->arguments;

	return layout ? readings_arguments(&task->readings, task->process, layout,
					   frame->cfa - RETURN_SLOT) :
			NULL;
}

static void push_as(struct task *task, struct frame frame, enum entry_manner manner)
{
	const struct frame *top = task_top(task);
	struct event entry = { .kind = EVENT_ENTRY, .manner = manner };

	if (top && top->cfa == frame.cfa && frame.cfa % RETURN_SLOT == 0) {
		frame.tail_callers = top->tail_callers + 1;
		if (top->tail_callers == MOST_TAIL_CALLERS) {
			frame.tail_callers--;
			task_close_to(task, task->stack->frames.count - 1, EXIT_RETURNED);
		}
	}
	if (task->process->bpf && !task->estimates)
		watch_return(task, &frame);
	frame.watchful = frame_plan(&frame)->switches_stacks || frame_plan(&frame)->bare_return ||
			 frame_plan(&frame)->splits_stack || frame_plan(&frame)->result ||
			 frame_plan(&frame)->counters;
	task->is_exiting |= frame_plan(&frame)->ends_thread;
	task->thread_group->cancels_threads |= frame_plan(&frame)->cancels_thread;
	task_release_held(task);
	entry.values = manner == ENTRY_CALLED ? arguments_of(task, &frame) : NULL;
	entry.function = frame.shown = frame.binary->first_function + frame.function;
	vec_push(&task->stack->frames, frame);
	if (!is_import(&frame) || !task->sink.put || frame_plan(&frame)->counters) {
		task_emit(task, entry);
		if (frame_plan(&frame)->counters & RESULT_STACK && manner == ENTRY_CALLED)
			backtraces_note_entry(task, &frame, &entry);
		if (frame_plan(&frame)->counters && manner == ENTRY_CALLED)
			counters_note_entry(task, &frame);
		return;
	}
	task_close_kernel_frames(task, 0, EXIT_UNOBSERVED);
	entry.time = task->time;
	entry.overhead = task->overhead;
	task->held = entry;
	task->holding = true;
}

static void push(struct task *task, struct frame frame)
{
	push_as(task, frame, ENTRY_CALLED);
}

void calls_open_earlier(struct task *task, struct frame frame)
{
	push_as(task, frame, ENTRY_EARLIER);
}

void calls_open(struct task *task, struct binary *binary, uint32_t function, uint64_t cfa,
		uint64_t return_address)
{
	push(task, (struct frame){ cfa, return_address, binary, function });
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
static bool merge_with_import(struct task *task, const struct frame *frame)
{
	struct frame *top = task_top(task);

	if (!top || (top->cfa != frame->cfa && frame->cfa % RETURN_SLOT == 0) || !is_import(top) ||
	    !is_definition(top, frame))
		return false;
	if (task->holding && !strcmp(symbol_of(top)->name, symbol_of(frame)->name))
		task->held.function = top->shown = frame->binary->first_function + frame->function;
	if (task->holding && !task->held.values)
		task->held.values = arguments_of(task, frame);
	top->binary = frame->binary;
	top->function = frame->function;
	top->provisional = frame->provisional;
	top->watchful = true;
	return true;
}

static void read_chain(struct task *task, const struct arrival *arrival, struct chain *chain)
{
	uint32_t function = arrival->function;

	chain->count = 0;
	for (size_t at = 0;; at += 1 + chain->place->depth) {
		uint64_t address = at < arrival->word_count ? arrival->words[at] : 0;

		chain->frames[chain->count++] =
			(struct frame){ arrival->slot + (at + 1) * RETURN_SLOT, address,
					arrival->binary, function };
		chain->place = returns_place(task->process, address);
		if (!chain->place->implies_entry || chain->place->binary != arrival->binary ||
		    chain->place->callee != function || chain->count == MAX_HIT_WORDS)
			break;
		function = chain->place->caller;
	}
	chain->frames[0].provisional = arrival->provisional;
}

static bool same_call(const struct frame *a, const struct frame *b)
{
	return a->cfa == b->cfa && a->binary == b->binary && a->function == b->function;
}

/* A frame that a fault opened has since passed its entry probe, where its return was seen to. */
static void review_cover(struct task *task, struct frame *frame, uint64_t time)
{
	uint64_t since = returns_place(task->process, frame->return_address)->covered_since;

	frame->covered |= since < time || since < task->time;
}

/* Shortens the chain to the frames that are not open yet. Returns whether any were. */
static bool skip_provisional(struct task *task, struct chain *chain,
			     struct stack_observation *observation)
{
	const struct frame *outermost = &chain->frames[chain->count - 1];
	struct frame *frames = task->stack->frames.items;

	for (size_t i = task->stack->frames.count; i-- && frames[i].cfa <= outermost->cfa;) {
		for (size_t j = 0; frames[i].provisional && j < chain->count; j++) {
			if (!same_call(&frames[i], &chain->frames[j]))
				continue;
			frames[i].provisional = chain->frames[j].provisional;
			frames[i].return_address = chain->frames[j].return_address;
			review_cover(task, &frames[i], observation->time);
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
static const struct frame *innermost_at(const struct task *task, uint64_t cfa)
{
	const struct frame *frame = task_top(task);

	while (frame && frame->cfa < cfa)
		frame = frame == task->stack->frames.items ? NULL : frame - 1;
	return frame && frame->cfa == cfa ? frame : NULL;
}

/* Whether `old`, which has the same frame address, jumped to `new` instead of returning. */
static bool is_tail_call(const struct frame *old, const struct frame *new,
			 const struct return_place *place)
{
	const struct frame *first = old - old->tail_callers;

	/* The second function finds the kernel's trampoline where the return address was. */
	if (frame_plan(old)->uretprobe)
		return !place->binary;
	if (old->return_address != new->return_address || !frame_plan(old)->tail_calls)
		return false;
	if (place->binary == new->binary && place->callee == new->function)
		return frame_plan(new)->reentered;
	return old->covered || !same_call(first, new);
}

/*
 * With -e, a call that has ended may lie higher on the stack than the next: its caller has pushed
 * arguments since, or it ran before main. So whatever is open inside the caller has ended too.
 */
static void end_siblings(const struct task *task, const struct frame *new,
			 struct stack_observation *observation)
{
	const struct frame *frames = task->stack->frames.items;
	size_t count = task->stack->frames.count, kept = count;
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

bool calls_arrive(struct task *task, const struct arrival *arrival, uint64_t time, uint64_t sp)
{
	struct stack_observation observation = { time, sp, .entered = arrival->binary };
	const struct frame *outermost, *rival;
	struct chain chain;

	read_chain(task, arrival, &chain);
	outermost = &chain.frames[chain.count - 1];
	stack_segments_enter(task, outermost);
	observation.limit = outermost->cfa;
	observation.binary = chain.place->binary;
	observation.address = chain.place->address;
	observation.function = chain.place->caller;
	rival = innermost_at(task, outermost->cfa);
	observation.fabricated = chain.place->fabricated && arrival->word_count &&
				 !frame_plan(outermost)->uretprobe &&
				 !(rival && rival->return_address == outermost->return_address);
	if (!chain.place->signal_return)
		stacks_follow(task, &observation);
	rival = innermost_at(task, outermost->cfa);
	if (!skip_provisional(task, &chain, &observation) && rival) {
		if (arrival->loops && same_call(rival, outermost) &&
		    (rival->return_address == outermost->return_address ||
		     frame_plan(rival)->uretprobe)) {
			chain.count = 0;
			observation.binary = arrival->binary;
			observation.function = arrival->function;
			observation.limit--;
		} else if (is_tail_call(rival, outermost, chain.place)) {
			observation.limit--;
		}
	}
	if (task->estimates && chain.count)
		end_siblings(task, outermost, &observation);
	task_close_ended(task, &observation);
	for (size_t i = chain.count; i--;)
		if (i + 1 < chain.count || !merge_with_import(task, &chain.frames[i]))
			push(task, chain.frames[i]);
	return chain.count;
}

void calls_enter(struct task *task, struct binary *binary, uint32_t function,
		 struct stack_observation *observation, uint16_t return_address)
{
	struct frame frame = { observation->limit, return_address, binary, function };
	const struct frame *rival;

	observation->entered = binary;
	stack_segments_enter(task, &frame);
	stacks_follow(task, observation);
	if (merge_with_import(task, &frame))
		return;
	rival = innermost_at(task, frame.cfa);
	if (rival && rival->return_address == return_address && frame_plan(rival)->tail_calls &&
	    (frame_plan(&frame)->reentered || !same_call(rival - rival->tail_callers, &frame)))
		observation->limit--;
	if (task->estimates)
		end_siblings(task, &frame, observation);
	task_close_ended(task, observation);
	push(task, frame);
}

void calls_open_inside(struct task *task, struct binary *binary, uint32_t function, uint64_t sp)
{
	struct frame frame = { sp + 1, 0, binary, function };

	if (!merge_with_import(task, &frame))
		push(task, frame);
}

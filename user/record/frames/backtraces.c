#include "user/record/frames/backtraces.h"

#include "bpf/abi.h"
#include "user/model/filter/rules.h"
#include "user/plan/analysis/decode.h"
#include "user/plan/captures.h"
#include "user/symbols/functions.h"

#define DEFAULT_FRAMES 256

/* The runtime's own frames, which a walk from a hook begins with. */
#define RUNTIME_FRAMES 8

/* A walk that is still unclaimed after so many later ones is of a call that was never reported. */
#define MOST_OVERTAKING 64

struct stack_page {
	uint64_t address;
	uint8_t bytes[STACK_PAGE];
};

struct stack_copy {
	struct registers registers;
	VEC(struct stack_page) pages; /* in order */
};

struct walk {
	uint64_t number;
	stack_frame_vec frames;
	bool complete;
};

struct backtraces {
	struct stack_copy copies[STACK_PURPOSES];
	VEC(struct walk) walks; /* whose calls are yet to be reported */
	struct rules rules;
	struct value_builder builder;
};

struct walker {
	const struct address_space *space;
	bool (*read)(void *context, uint64_t address, uint64_t *word);
	void *context;
};

static struct backtraces *state_of(struct track *track)
{
	const struct address_space *space = track->space;

	if (!track->backtraces) {
		track->backtraces = allocate(struct backtraces);
		rules_init(&track->backtraces->rules, space->selection->filter, space->catalog,
			   space->selection->demangling);
	}
	return track->backtraces;
}

void backtraces_take_copy(struct track *track, const struct input *input)
{
	struct stack_copy *copy = &state_of(track)->copies[input->value % STACK_PURPOSES];

	if (!input->sp) {
		memcpy(&copy->registers, input->data, sizeof(copy->registers));
		copy->pages.count = 0;
	} else if (input->size >= STACK_PAGE) {
		vec_reserve(&copy->pages, copy->pages.count + 1);
		copy->pages.items[copy->pages.count++].address = input->sp;
		memcpy(vec_last(&copy->pages)->bytes, input->data, STACK_PAGE);
	}
}

void backtraces_take_walk(struct track *track, const struct input *input)
{
	struct walk walk = { input->value, .complete = input->is_whole };

	vec_append(&walk.frames, input->data, input->size / sizeof(struct stack_frame));
	vec_push(&state_of(track)->walks, walk);
}

static bool read_page(const struct stack_page *page, uint64_t address, uint64_t *word)
{
	if (!page || address - page->address > STACK_PAGE - sizeof(*word))
		return false;
	memcpy(word, page->bytes + (address - page->address), sizeof(*word));
	return true;
}

static bool read_copied(void *context, uint64_t address, uint64_t *word)
{
	const struct track *track = context;
	const struct stack_copy *copies = track->backtraces->copies;

	return read_page(vec_floor(&copies[STACK_AT_PROBE].pages, address), address, word) ||
	       (track->signal_stack.size &&
		read_page(vec_floor(&copies[STACK_INTERRUPTED].pages, address), address, word));
}

static bool read_word(void *context, uint64_t address, uint64_t *word)
{
	const struct walker *walker = context;

	return walker->read(walker->context, address, word);
}

static struct module *locate(void *context, uint64_t address, uint64_t *bias)
{
	struct module *module =
		space_locate((void *)((struct walker *)context)->space, address, bias);

	if (module)
		module_load_functions(module, true);
	return module;
}

static bool leave_trampoline(void *context, uint64_t *address, uint64_t *sp)
{
	return areas_leave_trampoline(&((struct walker *)context)->space->areas, address, sp);
}

static size_t end_of_frames(const struct trigger *trigger)
{
	return (size_t)trigger->skipped_frames + (trigger->most_frames ?: DEFAULT_FRAMES);
}

/* The most that any trigger asks for. */
static size_t frames_wanted(const struct address_space *space)
{
	size_t most = 0;

	vec_each(trigger, &space->selection->filter->triggers)
		if (trigger->actions & ACTION_BACKTRACE && end_of_frames(trigger) > most)
			most = end_of_frames(trigger);
	return most;
}

bool backtraces_walk(const struct address_space *space, const struct registers *registers,
		     bool (*read)(void *context, uint64_t address, uint64_t *word), void *context,
		     stack_frame_vec *frames)
{
	struct walked_process process = { &(struct walker){ space, read, context }, locate,
					  .read = read_word, .leave_trampoline = leave_trampoline,
					  space->signal_return };

	return stack_walk(&process, registers, frames_wanted(space) + 2 * RUNTIME_FRAMES, frames);
}

static struct walk claim_walk(struct backtraces *state, uint64_t number)
{
	struct walk found = { 0 };

	for (size_t i = state->walks.count; i--;) {
		struct walk *walk = &state->walks.items[i];

		if (walk->number == number)
			found = *walk;
		else if (walk->number + MOST_OVERTAKING < number)
			vec_free(&walk->frames);
		else
			continue;
		vec_remove(&state->walks, walk);
	}
	return found;
}

/* It has no frames if the stack could not be taken. */
static struct walk walk_for(struct track *track, const struct frame *frame)
{
	const struct reading *list[MAX_READS];
	uint16_t kinds = readings_list(&track->readings, frame->cfa - RETURN_SLOT, true, list);
	size_t index =
		captures_result_recipe(frame->binary->plan, kinds & (RESULT_STACK - 1)).count;
	struct walk walk = { 0 };

	if (!(kinds & RESULT_STACK) || index >= MAX_READS || !list[index]->has_word)
		return walk;
	if (list[index]->word)
		return claim_walk(track->backtraces, list[index]->word);
	walk.complete =
		backtraces_walk(track->space, &track->backtraces->copies[STACK_AT_PROBE].registers,
				read_copied, track, &walk.frames);
	return walk;
}

static uint64_t behind_instruction(const struct stack_frame *frame)
{
	struct instruction insn = { 0 };

	if (frame->module)
		decode_instruction(frame->module, stack_frame_place(frame), &insn);
	return frame->address + insn.length;
}

/*
 * Leaves only the callers. The walk began inside the function, at the call or the jump to it, or in
 * the runtime; in the second case the caller is yet to have a return address.
 */
static void keep_callers(const struct track *track, const struct frame *frame,
			 stack_frame_vec *frames)
{
	size_t kept = 0;
	bool begun = false;

	vec_each(caller, frames) {
		/* The function itself, or the one that jumps to it, may have no frame. */
		if (HAS_LINK_REGISTER && !begun && caller->cfa == frame->cfa)
			continue;
		if (!begun && caller->sp == frame->cfa && caller->interrupted) {
			caller->address = behind_instruction(caller);
			caller->interrupted = false;
		}
		begun |= caller->sp == frame->cfa;
		if (begun && !space_is_runtime(track->space, caller->address))
			frames->items[kept++] = *caller;
	}
	frames->count = kept;
}

static void add_caller(struct track *track, const struct stack_frame *frame)
{
	struct backtrace_frame named = space_name_code(
		track->space, frame->address, !frame->interrupted && !frame->is_signal_return);

	backtrace_add_frame(&track->backtraces->builder, &named);
}

/* The function is shown at its start, wherever in it the probe is. */
static void add_function(struct track *track, const struct frame *frame)
{
	const struct module *module = frame->binary->module;
	const struct function *function = &module->functions.items[frame->function];
	struct backtrace_frame named = { function->name, "library call" };

	if (!(function->flags & FUNCTION_IMPORT))
		named = space_name_code(track->space,
					space_bias(track->space, frame->binary) + function->address,
					false);
	backtrace_add_frame(&track->backtraces->builder, &named);
}

void backtraces_note_entry(struct track *track, const struct frame *frame,
			   const struct event *entry)
{
	struct backtraces *state = state_of(track);
	struct trigger trigger = rules_for_call(&state->rules, entry);
	size_t first = trigger.skipped_frames, end = end_of_frames(&trigger);
	struct walk walk = walk_for(track, frame);

	if (trigger.actions & ACTION_BACKTRACE) {
		keep_callers(track, frame, &walk.frames);
		backtrace_begin(&state->builder, first,
				walk.frames.count >= end	   ? BACKTRACE_LIMITED :
				walk.complete && walk.frames.count ? BACKTRACE_WHOLE :
								     BACKTRACE_BROKEN);
		if (!first)
			add_function(track, frame);
		for (size_t i = first ?: 1; i < end && i <= walk.frames.count; i++)
			add_caller(track, &walk.frames.items[i - 1]);
		track_emit(track,
			   (struct event){ .kind = EVENT_TOPIC_INSTANT,
					   .topic = TOPIC_BACKTRACE,
					   .values = value_builder_finish(&state->builder) });
	}
	vec_free(&walk.frames);
}

void backtraces_free(struct backtraces *backtraces)
{
	if (!backtraces)
		return;
	for (size_t i = 0; i < STACK_PURPOSES; i++)
		vec_free(&backtraces->copies[i].pages);
	vec_each(walk, &backtraces->walks)
		vec_free(&walk->frames);
	vec_free(&backtraces->walks);
	rules_free(&backtraces->rules);
	value_builder_free(&backtraces->builder);
	free(backtraces);
}

#include "user/record/frames/backtraces.h"

#include "user/plan/analysis/decode.h"
#include "user/plan/captures.h"
#include "user/record/frame_names.h"
#include "user/record/host/memory_map.h"
#include "user/symbols/functions.h"
#include "user/symbols/stack_walk.h"

#define DEFAULT_FRAMES 256

/* The runtime's own frames, which a walk under the mcount engine begins with. */
#define RUNTIME_FRAMES 8

/* A walk that so many later ones have overtaken is of a call that was never reported. */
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
	uint64_t walk_count;
	struct stack_page peeked; /* the last that was read from a waiting task */
	struct rules rules;
	struct value_builder builder;
};

static struct backtraces *state_of(struct task *task)
{
	const struct binaries *binaries = task->process->binaries;

	if (!task->backtraces) {
		task->backtraces = allocate(struct backtraces);
		rules_init(&task->backtraces->rules, binaries->selection->filter, binaries->catalog,
			   binaries->selection->demangling);
	}
	return task->backtraces;
}

void backtraces_take_copy(struct task *task, const struct stack_record *record, size_t size)
{
	struct stack_copy *copy = &state_of(task)->copies[record->purpose % STACK_PURPOSES];

	if (!record->page) {
		copy->registers = arch_registers_from_kernel(record->bytes);
		copy->pages.count = 0;
	} else if (size >= sizeof(*record) + STACK_PAGE) {
		vec_reserve(&copy->pages, copy->pages.count + 1);
		copy->pages.items[copy->pages.count++].address = record->page;
		memcpy(vec_last(&copy->pages)->bytes, record->bytes, STACK_PAGE);
	}
}

static bool read_page(const struct stack_page *page, uint64_t address, uint64_t *word)
{
	if (!page || !page->address || address - page->address > STACK_PAGE - sizeof(*word))
		return false;
	memcpy(word, page->bytes + (address - page->address), sizeof(*word));
	return true;
}

static bool read_copied(void *context, uint64_t address, uint64_t *word)
{
	const struct task *task = context;
	const struct stack_copy *copies = task->backtraces->copies;

	return read_page(vec_floor(&copies[STACK_AT_PROBE].pages, address), address, word) ||
	       (task->signal_stack.size &&
		read_page(vec_floor(&copies[STACK_INTERRUPTED].pages, address), address, word));
}

static bool read_live(void *context, uint64_t address, uint64_t *word)
{
	const struct task *task = context;
	struct stack_page *page = &task->backtraces->peeked;

	if (read_page(page, address, word))
		return true;
	page->address = address & -(uint64_t)STACK_PAGE;
	if (!memory_map_peek(task->visible_id, page->address, page->bytes, STACK_PAGE))
		page->address = 0;
	return read_page(page, address, word);
}

static struct module *locate(void *context, uint64_t address, uint64_t *bias)
{
	const struct mapping *mapping = process_mapping(((struct task *)context)->process, address);

	if (!mapping || !mapping->binary)
		return NULL;
	*bias = mapping->bias;
	module_load_functions(mapping->binary->module, true);
	return mapping->binary->module;
}

static bool leave_trampoline(void *context, uint64_t *address, uint64_t *sp)
{
	return areas_leave_trampoline(&((struct task *)context)->process->areas, address, sp);
}

static size_t end_of_frames(const struct trigger *trigger)
{
	return (size_t)trigger->skipped_frames + (trigger->most_frames ?: DEFAULT_FRAMES);
}

/* The most that any trigger asks for. */
static size_t frames_wanted(const struct task *task)
{
	size_t most = 0;

	vec_each(trigger, &task->process->binaries->selection->filter->triggers)
		if (trigger->actions & ACTION_BACKTRACE && end_of_frames(trigger) > most)
			most = end_of_frames(trigger);
	return most;
}

static struct walk walk_stack(struct task *task, const struct registers *registers, bool live)
{
	struct walked_process process = { task, locate, .read = live ? read_live : read_copied,
					  .leave_trampoline = leave_trampoline,
					  task->process->signal_return };
	struct walk walk = { 0 };

	walk.complete = stack_walk(&process, registers, frames_wanted(task) + 2 * RUNTIME_FRAMES,
				   &walk.frames);
	return walk;
}

uint64_t backtraces_walk_waiting(struct task *task, const void *words)
{
	struct registers registers = arch_registers_from_kernel(words);
	struct backtraces *state = state_of(task);
	struct walk walk;

	state->peeked.address = 0;
	walk = walk_stack(task, &registers, true);
	walk.number = ++state->walk_count;
	vec_push(&state->walks, walk);
	return walk.number;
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

/* It has no frames if the engine could not take the stack. */
static struct walk walk_for(struct task *task, const struct frame *frame)
{
	const struct reading *list[MAX_READS];
	uint16_t kinds = readings_list(&task->readings, frame->cfa - RETURN_SLOT, true, list);
	size_t index =
		captures_result_recipe(frame->binary->plan, kinds & (RESULT_STACK - 1)).count;

	if (!(kinds & RESULT_STACK) || index >= MAX_READS || !list[index]->has_word)
		return (struct walk){ 0 };
	if (list[index]->word)
		return claim_walk(task->backtraces, list[index]->word);
	return walk_stack(task, &task->backtraces->copies[STACK_AT_PROBE].registers, false);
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
static void keep_callers(const struct task *task, const struct frame *frame,
			 stack_frame_vec *frames)
{
	size_t kept = 0;
	bool begun = false;

	vec_each(caller, frames) {
		const struct mapping *mapping = process_mapping(task->process, caller->address);

		/* The function itself, or the one that jumps to it, may have no frame. */
		if (HAS_LINK_REGISTER && !begun && caller->cfa == frame->cfa)
			continue;
		if (!begun && caller->sp == frame->cfa && caller->interrupted) {
			caller->address = behind_instruction(caller);
			caller->interrupted = false;
		}
		begun |= caller->sp == frame->cfa;
		if (begun && !(mapping && mapping->binary && mapping->binary->is_runtime))
			frames->items[kept++] = *caller;
	}
	frames->count = kept;
}

static void add_caller(struct task *task, const struct stack_frame *frame)
{
	struct backtrace_frame named = frame_names_find(
		task->process, frame->address, !frame->interrupted && !frame->is_signal_return);

	backtrace_add_frame(&task->backtraces->builder, &named);
}

/* The function is shown at its start, wherever in it the probe is. */
static void add_function(struct task *task, const struct frame *frame)
{
	const struct module *module = frame->binary->module;
	const struct function *function = &module->functions.items[frame->function];
	struct backtrace_frame named = { function->name, "library call" };

	if (!(function->flags & FUNCTION_IMPORT))
		named = frame_names_find(
			task->process,
			process_bias(task->process, frame->binary) + function->address, false);
	backtrace_add_frame(&task->backtraces->builder, &named);
}

void backtraces_note_entry(struct task *task, const struct frame *frame, const struct event *entry)
{
	struct backtraces *state = state_of(task);
	struct trigger trigger = rules_for_call(&state->rules, entry);
	size_t first = trigger.skipped_frames, end = end_of_frames(&trigger);
	struct walk walk = walk_for(task, frame);

	if (trigger.actions & ACTION_BACKTRACE) {
		keep_callers(task, frame, &walk.frames);
		backtrace_begin(&state->builder, first,
				walk.frames.count >= end	   ? BACKTRACE_LIMITED :
				walk.complete && walk.frames.count ? BACKTRACE_WHOLE :
								     BACKTRACE_BROKEN);
		if (!first)
			add_function(task, frame);
		for (size_t i = first ?: 1; i < end && i <= walk.frames.count; i++)
			add_caller(task, &walk.frames.items[i - 1]);
		task_emit(task, (struct event){ .kind = EVENT_TOPIC_INSTANT,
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

/*
 * The unwinder itself says with which stack pointer it resumes the program. So the frames that it
 * has passed are known even if the handler is in untraced code, and an exception that a library
 * catches for itself marks none.
 */
#include "user/record/frames/unwinds.h"

#include "user/base/text.h"
#include "user/plan/uprobe/entries.h"
#include "user/record/frame_names.h"
#include "user/record/frames/calls.h"
#include "user/record/frames/stacks.h"
#include "user/store/event_values/unwinds.h"
#include "user/symbols/data_symbols.h"

/* Rust has written its class in either order. */
#define RUST_CLASS 0x4d4f5a0052555354 /* "MOZ\0RUST" */

/* The details may be NULL. */
static void mark(struct task *task, const char *name, const char *details)
{
	struct value_builder *builder = &task->readings.builder;
	const char *texts[] = { name, details };

	task_release_held(task);
	for (size_t i = 0; i < ARRAY_SIZE(texts) && texts[i]; i++)
		value_builder_add(builder, &(struct value){ VALUE_STRING, 8, .text = texts[i],
							    strlen(texts[i]) });
	task_emit(task, (struct event){ .kind = EVENT_TOPIC_INSTANT,
					.topic = TOPIC_UNWIND,
					.values = value_builder_finish(builder) });
}

void unwinds_note_exit(struct task *task)
{
	mark(task, UNWOUND, NULL);
}

void unwinds_note_limits(const struct selection *selection, struct catalog *catalog)
{
	const char *what = NULL;

	if (selection->lifecycle_only)
		return;
	if (selection->style == PROBES_CLASSIC)
		what = "exceptions, which --probes=classic does not follow";
	else if (selection->estimates_returns)
		what = "the calls that exceptions unwind, since -e sees no ends";
	if (what)
		catalog_add_fact(catalog, UNMARKED_FACT, "%s", what);
}

/* The name of the type with a description at an address, or NULL. */
static char *name_type(const struct process *process, uint64_t address)
{
	static const char prefix[] = "typeinfo for ";
	const char *symbol = NULL;
	char *name;

	vec_each(mapping, &process->mappings)
		if (!symbol && mapping->binary &&
		    address - mapping->bias < mapping->binary->module->end)
			symbol =
				data_symbols_name(mapping->binary->module, address - mapping->bias);
	name = symbol ? demangle(symbol, DEMANGLE_FULL) : NULL;
	if (name && text_starts_with(name, prefix))
		return memmove(name, name + strlen(prefix), strlen(name) - strlen(prefix) + 1);
	free(name);
	return NULL;
}

static char *name_place(const struct process *process, uint64_t return_address)
{
	struct backtrace_frame frame = frame_names_find(process, return_address, true);
	char *name = frame.function ?
			     demangle(frame.function, process->binaries->selection->demangling) :
			     NULL;
	char *text;

	frame.function = name;
	text = backtrace_frame_text(&frame);
	free(name);
	return text;
}

static void mark_throw(struct task *task, const struct unwind_step *step)
{
	char *type = step->step == INTERCEPT_THROW ? name_type(task->process, step->value) : NULL;
	char *place = name_place(task->process, step->return_address);
	char *details = text_format("%s%sat %s", type ?: "", type ? " " : "", place);

	mark(task, step->step == INTERCEPT_THROW ? "throw" : "rethrow", details);
	free(type);
	free(place);
	free(details);
}

static bool is_panic(uint64_t class)
{
	return class == RUST_CLASS || __builtin_bswap64(class) == RUST_CLASS;
}

/* Whether its return brings a hit, if perhaps only since just after it began. */
static bool is_surely_open(const struct task *task, const struct frame *frame)
{
	return !task->process->bpf || frame->covered ||
	       (frame->binary->plan->is_separable && frame_plan(frame)->exposed &&
		!frame_plan(frame)->dropped) ||
	       returns_place(task->process, frame->return_address)->covered_since != NEVER ||
	       table_get(&task->process->own_exits,
			 frame->binary->first_function + frame->function);
}

static void unwind_top(struct task *task)
{
	struct frame *frame = task_top(task);

	frame->unwound = true;
	task_close_to(task, task->stack->frames.count - 1,
		      is_surely_open(task, frame) ? EXIT_RETURNED : EXIT_UNOBSERVED);
}

/*
 * -finstrument-functions reports an exit from the clean-up code of a function that is being
 * unwound. So such a frame, which lies a byte above its stack pointer, is doomed until it is seen
 * to catch.
 */
static void doom_inner_frames(struct task *task, uint64_t sp, bool doomed)
{
	for (struct frame *frame = task_top(task); frame && frame->cfa <= sp + 1;
	     frame = frame == task->stack->frames.items ? NULL : frame - 1) {
		frame->unwound = doomed && frame->cfa == sp + 1;
		frame->watchful = true;
	}
}

static void land(struct task *task, uint64_t sp)
{
	if (task->signal_stack.size && sp - task->signal_stack.start > task->signal_stack.size) {
		while (task_top(task))
			unwind_top(task);
		task->signal_stack.size = 0;
	}
	while (task_top(task) && task_top(task)->cfa <= sp)
		unwind_top(task);
	doom_inner_frames(task, sp, true);
	stacks_settle(task, sp);
}

/* A frame in the place of the step's own is that, or has jumped to it, unless it has returned. */
static void catch_up(struct task *task, const struct unwind_step *step)
{
	struct stack_observation observation = { step->time,   step->sp,      step->sp,	   0,
						 step->binary, step->address, ANY_FUNCTION };
	const struct frame *top;

	stacks_follow(task, &observation);
	task_close_ended(task, &observation);
	top = task_top(task);
	observation.limit += RETURN_SLOT;
	if (!step->return_address || !top || top->cfa != observation.limit)
		return;
	if (step->step == INTERCEPT_LAND) /* its function is empty, and does return */
		task_close_to(task, task->stack->frames.count - 1, EXIT_RETURNED);
	else if ((uint16_t)top->return_address != (uint16_t)step->return_address)
		task_close_ended(task, &observation);
}

void unwinds_take(struct task *task, const struct unwind_step *step)
{
	enum intercept last = task->last_step;

	task->last_step = step->step;
	if (step->step == INTERCEPT_CATCH) {
		doom_inner_frames(task, step->sp + RETURN_SLOT, false);
		return;
	}
	catch_up(task, step);
	if (step->step == INTERCEPT_LAND || step->step == INTERCEPT_RESUME) {
		if (!task->estimates)
			land(task, step->value);
	} else if (step->step == last && step->sp <= task->last_step_sp) {
		return; /* a wrapper of the same name, such as a sanitizer's, has passed it on */
	} else if (step->step == INTERCEPT_FORCE) {
		mark(task, "forced unwind", NULL);
	} else if (step->step != INTERCEPT_RAISE) {
		mark_throw(task, step);
	} else if (last != INTERCEPT_THROW && last != INTERCEPT_RETHROW) {
		mark(task, is_panic(step->value) ? "panic" : "throw", NULL);
	}
	task->last_step_sp = step->sp;
}

/* A traced function's own entry probe may be yet to come, and may stand for its callers' too. */
static void arrive(struct task *task, const struct probe *probe, const struct hit_record *hit)
{
	const struct site *site = &probe->site;
	const struct frame *top = task_top(task);
	uint32_t depth;

	if (site->function == NO_FUNCTION || !probe->binary->plan ||
	    probe->binary->plan->style == PROBES_CLASSIC ||
	    probe->binary->plan->functions[site->function].dropped ||
	    !plan_before_entry(probe->binary->plan, site->function, site->address, &depth) ||
	    (top && top->cfa == hit->sp + RETURN_SLOT && top->binary == probe->binary &&
	     top->function == site->function))
		return;
	calls_arrive(task,
		     &(struct arrival){ probe->binary, site->function, hit->sp, hit->words,
					site->words, .provisional = true },
		     hit->head.time, hit->sp);
}

void unwinds_hit(struct task *task, const struct probe *probe, const struct hit_record *hit)
{
	const struct site *site = &probe->site;

	arrive(task, probe, hit);
	unwinds_take(task, &(struct unwind_step){
				   site->callee, hit->words[site->words], hit->head.time, hit->sp,
				   site->words ? hit->words[0] : 0, probe->binary, site->address });
}

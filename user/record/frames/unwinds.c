/*
 * The unwinder itself says with which stack pointer it resumes the program. So the frames that it
 * has passed are known even if the handler is in untraced code, and an exception that a library
 * catches for itself marks none.
 */
#include "user/record/frames/unwinds.h"

#include "user/base/text.h"
#include "user/plan/uprobe/entries.h"
#include "user/plan/uprobe/separable.h"
#include "user/record/frames/calls.h"
#include "user/record/frames/exits.h"
#include "user/record/frames/returns.h"
#include "user/record/frames/stacks.h"

/* Rust has written its class in either order. */
#define RUST_CLASS 0x4d4f5a0052555354 /* "MOZ\0RUST" */

/* The name of the type with a description at an address, or NULL. */
static char *name_type(const struct address_space *space, uint64_t address)
{
	static const char prefix[] = "typeinfo for ";
	const char *symbol = space_name_data(space, address);
	char *name = symbol ? demangle(symbol, DEMANGLE_FULL) : NULL;

	if (name && text_starts_with(name, prefix))
		return memmove(name, name + strlen(prefix), strlen(name) - strlen(prefix) + 1);
	free(name);
	return NULL;
}

static char *name_place(const struct address_space *space, uint64_t return_address)
{
	struct backtrace_frame frame = space_name_code(space, return_address, true);
	char *name = frame.function ? demangle(frame.function, space->selection->demangling) : NULL;
	char *text;

	frame.function = name;
	text = backtrace_frame_text(&frame);
	free(name);
	return text;
}

static void mark_throw(struct track *track, const struct input *step)
{
	char *type = step->step == INTERCEPT_THROW ? name_type(track->space, step->value) : NULL;
	char *place = name_place(track->space, step->ip);
	char *details = text_format("%s%sat %s", type ?: "", type ? " " : "", place);

	track_mark_unwind(track, step->step == INTERCEPT_THROW ? "throw" : "rethrow", details);
	free(type);
	free(place);
	free(details);
}

static bool is_panic(uint64_t class)
{
	return class == RUST_CLASS || __builtin_bswap64(class) == RUST_CLASS;
}

/* Whether its return would have brought a hit, perhaps from a probe added after it began. */
static bool is_surely_open(const struct track *track, const struct frame *frame)
{
	return !track->space->prober || frame->covered ||
	       (frame->binary->plan->is_separable && frame_plan(frame)->exposed &&
		!frame_plan(frame)->dropped) ||
	       returns_place(track->space, frame->return_address)->covered_since != NEVER ||
	       table_get(&track->space->own_exits, frame->binary->first_function + frame->function);
}

static void unwind_top(struct track *track)
{
	struct frame *frame = track_top(track);

	frame->unwound = true;
	separable_note_unwound(frame->binary->plan, frame->function);
	exits_close_top(track, is_surely_open(track, frame) ? EXIT_RETURNED : EXIT_UNOBSERVED);
}

/*
 * -finstrument-functions reports an exit from the clean-up code of a function that is being
 * unwound. So such a frame, whose `cfa` is sp + 1, counts as unwound until it is seen to catch.
 */
static void mark_inner_frames(struct track *track, uint64_t sp, bool is_unwound)
{
	for (struct frame *frame = track_top(track); frame && frame->cfa <= sp + 1;
	     frame = frame == track->stack->frames.items ? NULL : frame - 1) {
		frame->unwound = is_unwound && frame->cfa == sp + 1;
		frame->needs_slow_path = true;
	}
}

static void land(struct track *track, uint64_t sp)
{
	if (track->signal_stack.size && sp - track->signal_stack.start > track->signal_stack.size) {
		while (track_top(track))
			unwind_top(track);
		track->signal_stack.size = 0;
	}
	while (track_top(track) && track_top(track)->cfa <= sp)
		unwind_top(track);
	mark_inner_frames(track, sp, true);
	stacks_settle(track, sp);
}

/*
 * Closes the frames that ended before the step. One with the step's own `cfa` is the step's
 * function or its tail caller, unless the return addresses differ.
 */
static void catch_up(struct track *track, const struct input *step, uint64_t address)
{
	struct stack_observation observation = { step->time,   step->sp, step->sp,    0,
						 step->binary, address,	 ANY_FUNCTION };
	const struct frame *top;

	stacks_follow(track, &observation);
	exits_close_ended(track, &observation);
	top = track_top(track);
	observation.limit += RETURN_SLOT;
	if (!step->ip || !top || top->cfa != observation.limit)
		return;
	if (step->step == INTERCEPT_LAND) /* its function is empty, and does return */
		exits_close_top(track, EXIT_RETURNED);
	else if ((uint16_t)top->return_address != (uint16_t)step->ip)
		exits_close_ended(track, &observation);
}

void unwinds_take(struct track *track, const struct input *step, uint64_t address)
{
	enum intercept last = track->last_step;

	track->last_step = step->step;
	if (step->step == INTERCEPT_CATCH) {
		mark_inner_frames(track, step->sp + RETURN_SLOT, false);
		return;
	}
	catch_up(track, step, address);
	if (step->step == INTERCEPT_LAND || step->step == INTERCEPT_RESUME) {
		if (!track->estimates)
			land(track, step->value);
	} else if (step->step == last && step->sp <= track->last_step_sp) {
		return; /* a wrapper of the same name, such as a sanitizer's, has passed it on */
	} else if (step->step == INTERCEPT_FORCE) {
		track_mark_unwind(track, "forced unwind", NULL);
	} else if (step->step != INTERCEPT_RAISE) {
		mark_throw(track, step);
	} else if (last != INTERCEPT_THROW && last != INTERCEPT_RETHROW) {
		track_mark_unwind(track, is_panic(step->value) ? "panic" : "throw", NULL);
	}
	track->last_step_sp = step->sp;
}

/* Opens the frames that the function's entry probe, which may be yet to come, would open. */
static void open_provisional(struct track *track, const struct input *hit)
{
	const struct site *site = &hit->site;
	const struct frame *top = track_top(track);
	uint32_t depth;

	if (site->function == NO_FUNCTION || !hit->binary->plan ||
	    hit->binary->plan->style == PROBES_CLASSIC ||
	    hit->binary->plan->functions[site->function].dropped ||
	    !plan_before_entry(hit->binary->plan, site->function, site->address, &depth) ||
	    (top && top->cfa == hit->sp + RETURN_SLOT && top->binary == hit->binary &&
	     top->function == site->function))
		return;
	calls_observe_entry(track,
			    &(struct entry_observation){ hit->binary, site->function, hit->sp,
							 hit->data, site->words,
							 .provisional = true },
			    hit->time, hit->sp);
}

void unwinds_hit(struct track *track, const struct input *hit)
{
	const struct site *site = &hit->site;
	const uint64_t *words = hit->data;

	open_provisional(track, hit);
	unwinds_take(track,
		     &(struct input){ INPUT_UNWIND_STEP, hit->time, hit->sp,
				      site->words ? words[0] : 0, words[site->words], hit->binary,
				      .step = site->callee },
		     site->address);
}

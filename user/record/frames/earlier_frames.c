#include "user/record/frames/earlier_frames.h"

#include "bpf/abi.h"
#include "user/plan/uprobe/entries.h"
#include "user/record/frames/calls.h"
#include "user/record/frames/returns.h"
#include "user/symbols/stack_walk.h"

static bool is_traced(const struct binary *binary, uint32_t function)
{
	return binary && binary->plan && function != NO_FUNCTION &&
	       binary->plan->functions[function].entry != ENTRY_NONE &&
	       !binary->plan->functions[function].dropped;
}

/* The traced function that a frame is in, or else the library call that led to it. */
static struct frame identify(struct track *track, const struct stack_frame *found,
			     uint64_t return_address)
{
	const struct mapping *mapping = space_mapping(track->space, found->address - 1);
	/* Hooks report only the low bits. */
	struct frame frame = { found->cfa,
			       track->space->prober ? return_address : (uint16_t)return_address,
			       mapping ? mapping->binary : NULL };
	const struct return_place *place;

	if (frame.binary && frame.binary->plan) {
		frame.function = module_function_at(found->module, stack_frame_place(found));
		if (frame.function != NO_FUNCTION)
			frame.function = frame_plan(&frame)->owner;
		if (is_traced(frame.binary, frame.function))
			return frame;
	}
	place = returns_place(track->space, return_address);
	frame.function = place->callee;
	frame.binary = is_traced(place->binary, place->callee) ? place->binary : NULL;
	return frame;
}

/* Its entry probe is still ahead, and will open the frame as a call. */
static bool has_yet_to_enter(const struct frame *frame, const struct stack_frame *found)
{
	uint32_t depth;

	return found->interrupted && found->module == frame->binary->module &&
	       (stack_frame_place(found) ==
			found->module->functions.items[frame->function].address ||
		plan_before_entry(frame->binary->plan, frame->function, stack_frame_place(found),
				  &depth));
}

/* An unwinder that is about to jump to a handler has overwritten its own return address. */
static bool is_landing(struct track *track, const stack_frame_vec *found)
{
	for (size_t i = 0; i < found->count && i < 2; i++) {
		const struct stack_frame *frame = &found->items[i];
		const struct binary *binary =
			space_code_at(track->space, &(uint64_t){ frame->address - 1 });

		if (binary &&
		    unwinders_lands_in(binary->module, &binary->unwinder, stack_frame_place(frame)))
			return true;
	}
	return false;
}

bool earlier_frames_open(struct track *track, const struct input *input)
{
	const struct stack_snapshot *snapshot = input->data;
	struct walked_process process = { track->space,
					  space_locate,
					  input->sp,
					  snapshot->bytes,
					  input->size - sizeof(*snapshot),
					  .signal_return = track->space->signal_return };
	stack_frame_vec found = { 0 };
	bool is_whole =
		stack_walk(&process, &snapshot->registers, SNAPSHOT_BYTES / RETURN_SLOT, &found);

	if (is_landing(track, &found)) {
		vec_free(&found);
		return false;
	}
	if (!is_whole && snapshot->is_cut && vec_last(&found)->module)
		track_emit(track, (struct event){ .kind = EVENT_GAP, .value = input->value });
	for (size_t i = found.count ? found.count - 1 : 0; i--;) {
		struct frame frame = identify(track, &found.items[i], found.items[i + 1].address);
		const struct frame *top = track_top(track);

		if (frame.binary && frame.cfa && (!top || frame.cfa < top->cfa) &&
		    !has_yet_to_enter(&frame, &found.items[i]))
			calls_open(track, frame, ENTRY_EARLIER);
	}
	if (found.count)
		track->own_stack.sp = found.items[0].sp;
	vec_free(&found);
	return true;
}

#include "user/record/frames/earlier_frames.h"

#include "user/plan/uprobe/entries.h"
#include "user/record/frames/calls.h"
#include "user/symbols/stack_walk.h"

static struct module *locate(void *process, uint64_t address, uint64_t *bias)
{
	const struct mapping *mapping = process_mapping(process, address);

	if (!mapping || !mapping->binary)
		return NULL;
	*bias = mapping->bias;
	return mapping->binary->module;
}

static bool is_traced(const struct binary *binary, uint32_t function)
{
	return binary && binary->plan && function != NO_FUNCTION &&
	       binary->plan->functions[function].entry != ENTRY_NONE &&
	       !binary->plan->functions[function].dropped;
}

/* The traced function that a frame is in, or else the library call that led to it. */
static struct frame identify(struct task *task, const struct stack_frame *found,
			     uint64_t return_address)
{
	const struct mapping *mapping = process_mapping(task->process, found->address - 1);
	struct frame frame = { found->cfa, return_address, mapping ? mapping->binary : NULL };
	const struct return_place *place;

	if (frame.binary && frame.binary->plan) {
		frame.function = module_function_at(found->module, stack_frame_place(found));
		if (frame.function != NO_FUNCTION)
			frame.function = frame_plan(&frame)->owner;
		if (is_traced(frame.binary, frame.function))
			return frame;
	}
	place = returns_place(task->process, return_address);
	frame.function = place->callee;
	frame.binary = is_traced(place->binary, place->callee) ? place->binary : NULL;
	return frame;
}

/* Its entry probe is still ahead, and will open the frame as a call. */
static bool has_yet_to_enter(const struct frame *frame, const struct stack_frame *found)
{
	uint32_t depth;

	return found->interrupted && found->module == frame->binary->module &&
	       plan_before_entry(frame->binary->plan, frame->function, stack_frame_place(found),
				 &depth);
}

/* About to jump to a handler, the unwinder has overwritten what leads to its own caller. */
static bool is_landing(struct task *task, const stack_frame_vec *found)
{
	for (size_t i = 0; i < found->count && i < 2; i++) {
		const struct stack_frame *frame = &found->items[i];
		const struct mapping *mapping = process_mapping(task->process, frame->address - 1);

		if (mapping && mapping->binary &&
		    unwinders_lands_in(mapping->binary->module, &mapping->binary->unwinder,
				       stack_frame_place(frame)))
			return true;
	}
	return false;
}

bool earlier_open_frames(struct tasks *tasks, struct task *task,
			 const struct snapshot_record *snapshot)
{
	struct walked_process process = {
		task->process,	 locate,	 snapshot->address,
		snapshot->stack, snapshot->size, .signal_return = task->process->signal_return
	};
	struct registers registers = arch_registers_from_kernel(snapshot->registers);
	stack_frame_vec found = { 0 };
	bool is_whole = stack_walk(&process, &registers, SNAPSHOT_BYTES / RETURN_SLOT, &found);

	if (is_landing(task, &found)) {
		vec_free(&found);
		return false;
	}
	if (!is_whole && snapshot->size == SNAPSHOT_BYTES && vec_last(&found)->module)
		tasks_mark(tasks, task,
			   "the outer calls that were already open could not be found");
	for (size_t i = found.count ? found.count - 1 : 0; i--;) {
		struct frame frame = identify(task, &found.items[i], found.items[i + 1].address);
		const struct frame *top = task_top(task);

		if (frame.binary && frame.cfa && (!top || frame.cfa < top->cfa) &&
		    !has_yet_to_enter(&frame, &found.items[i]))
			calls_open_earlier(task, frame);
	}
	if (found.count)
		task->home.sp = found.items[0].sp;
	vec_free(&found);
	return true;
}

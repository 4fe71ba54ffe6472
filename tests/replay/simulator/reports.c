/* Makes the records that probes or hooks would make of the program's steps, and loses some. */
#include <sys/param.h>

#include "tests/replay/simulator/simulator.h"

#define SIGNAL_STACK_BYTES (1 << 16)

static void push(struct thread *thread, struct simulated_record record)
{
	record.thread = thread;
	record.input.time = simulation.time;
	vec_push(&simulation.ring, record);
}

/* As in both engines, a loss is reported just before the thread's next record. */
static void end_loss(struct thread *thread)
{
	if (thread->lost)
		push(thread, (struct simulated_record){
				     .input = { INPUT_LOSS, .sp = thread->highest + RETURN_SLOT,
						.value = thread->lost } });
	thread->lost = thread->highest = thread->to_lose = 0;
}

static void mark_entries_lost(struct thread *thread, const struct simulated_record *record)
{
	for (uint32_t i = 0; i < record->spans; i++)
		thread->spans.items[record->first_span + i].is_entry_lost = true;
}

/* `highest` is the last word of the stack that the record tells of. */
static void send(struct thread *thread, struct simulated_record record, uint64_t highest)
{
	thread->returned.cfa = 0;
	if (!thread->to_lose) {
		end_loss(thread);
		push(thread, record);
		return;
	}
	thread->to_lose--;
	thread->lost++;
	vec_push(&thread->losses, simulation.time);
	thread->highest = MAX(thread->highest, highest);
	mark_entries_lost(thread, &record);
}

static struct simulated_record hit_at(uint32_t function, uint64_t address, uint16_t flags,
				      uint64_t sp)
{
	return (struct simulated_record){
		.input = { INPUT_HIT, .sp = sp, .binary = simulation.program,
			   .site = { address, function, NO_FUNCTION, flags } }
	};
}

static bool is_covered(uint64_t return_address)
{
	const struct return_point *point = code_return_point(return_address);

	return point && point->flags & RETURN_COVERED;
}

void report_pending(struct thread *thread)
{
	const struct true_frame *frame = &thread->returned;
	const struct return_point *point = code_return_point(frame->return_address);

	if (frame->cfa)
		send(thread, hit_at(point->caller, point->address + 2, 0, frame->cfa), frame->cfa);
}

void report_entry(struct thread *thread, const struct true_frame *frames, size_t count)
{
	const struct true_frame *innermost = &frames[count - 1];
	uint64_t slot = innermost->cfa - RETURN_SLOT;
	struct simulated_record record =
		hit_at(innermost->function, code_address(innermost->function, 0), SITE_ENTRY, slot);

	if (code_plan(innermost->function)->dropped) {
		thread->spans.items[innermost->span].is_entry_lost = true;
		return;
	}
	record.first_span = frames->span;
	record.spans = count;
	for (size_t i = 0; i < count; i++)
		record.words[(frames[i].cfa - innermost->cfa) / RETURN_SLOT] =
			frames[i].return_address;
	record.input.site.words = (frames->cfa - slot) / RETURN_SLOT;
	if (simulation.method == HOOKS)
		record.input =
			(struct input){ INPUT_ENTRY, .sp = slot, .binary = simulation.program,
					.call = { innermost->function,
						  innermost->return_address } };
	for (size_t i = 0; i < count && simulation.method == PLANNED_PROBES; i++)
		if (!is_covered(frames[i].return_address))
			delivery_hold(thread, frames[i].return_address, frames[i].function);
	send(thread, record, simulation.method == HOOKS ? slot : frames->cfa);
}

/* A return is seen by a probe behind it, which may be a later one, or else by one on itself. */
void report_return(struct thread *thread, const struct true_frame *frame)
{
	uint64_t slot = frame->cfa - RETURN_SLOT;

	if (simulation.method == HOOKS) {
		send(thread, (struct simulated_record){ .input = { INPUT_RETURN, .sp = slot } },
		     slot);
	} else if (is_covered(frame->return_address) ||
		   table_get(&thread->process->late_probes, frame->return_address)) {
		if (!is_covered(frame->return_address) || one_in(2))
			report_pending(thread);
		thread->returned = *frame;
		if (simulation.method == SEPARABLE_PROBES || !is_covered(frame->return_address) ||
		    one_in(2))
			report_pending(thread);
	} else if (!code_plan(frame->function)->dropped) {
		report_pending(thread);
		send(thread,
		     hit_at(frame->function, code_address(frame->function, RETURN_OFFSET),
			    SITE_RETURN, slot),
		     slot);
	}
}

/* A function that sees its own returns has a probe where it leaves by a jump, too. */
void report_jump(struct thread *thread, const struct true_frame *frame, uint32_t callee)
{
	uint64_t slot = frame->cfa - RETURN_SLOT;
	struct simulated_record record = hit_at(
		frame->function, code_address(frame->function, RETURN_OFFSET), SITE_LEAVES, slot);

	record.input.site.callee = callee;
	if (simulation.method == SEPARABLE_PROBES && !is_covered(frame->return_address) &&
	    !code_plan(frame->function)->dropped)
		send(thread, record, slot);
}

void report_landing(struct thread *thread, uint32_t function, uint64_t sp)
{
	if (simulation.method == HOOKS)
		send(thread,
		     (struct simulated_record){
			     .input = { INPUT_LANDING, .sp = sp - RETURN_SLOT } },
		     sp - RETURN_SLOT);
	else
		send(thread,
		     hit_at(function, code_address(function, BODY_OFFSET), SITE_LANDING, sp), sp);
}

void report_signal(struct thread *thread, uint64_t ip, uint64_t sp, uint32_t handler, bool moves)
{
	struct trap trap = { 0,
			     BIAS + code_address(handler, 0),
			     0,
			     moves ? thread->signal_stack : 0,
			     moves ? SIGNAL_STACK_BYTES : 0,
			     SIGUSR1 };

	if (simulation.method == HOOKS)
		return;
	end_loss(thread);
	send(thread,
	     (struct simulated_record){
		     .input = { INPUT_SIGNAL, .sp = sp, .ip = ip, .trap = trap } },
	     sp);
}

void report_signal_stack(struct thread *thread)
{
	if (simulation.method == HOOKS && thread->signal_stack)
		push(thread, (struct simulated_record){ .input = { INPUT_SIGNAL_STACK,
								   .sp = thread->signal_stack,
								   .value = SIGNAL_STACK_BYTES } });
}

/* It may come back on another processor, whose buffer may be read first. */
void report_wait(struct thread *thread, uint64_t sp)
{
	end_loss(thread);
	for (int kind = EVENT_SWITCH_OUT; kind <= EVENT_SWITCH_IN; kind++) {
		side_queue *processor = &simulation.processors[choose(2)];
		struct side_event side = { { simulation.time += 10, .kind = kind },
					   .task = thread->id };

		if (kind == EVENT_SWITCH_OUT)
			side = (struct side_event){ side.event, LIBRARY + 0x100, sp, thread->id,
						    .origin.in_system_call = true };
		vec_push(processor, side);
		vec_push(&thread->switches, simulation.time);
		simulation.time += 4 * SLACK;
	}
}

void report_change(enum record_type type, struct thread *thread, struct thread *child, uint64_t sp)
{
	end_loss(thread);
	vec_each(other, &simulation.threads) /* see may_resume(); a fork copies the fibers */
		if (type == SIMULATED_FORK && (*other)->process == thread->process)
			end_loss(*other);
	push(thread, (struct simulated_record){ type, .child = child, .input.sp = sp });
	if (type != SIMULATED_EXIT && simulation.method == PLANNED_PROBES) /* it is held */
		delivery_take(simulation.ring.count);
}

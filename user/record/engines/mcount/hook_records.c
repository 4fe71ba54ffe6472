#include "user/record/engines/mcount/hook_records.h"

#include <sys/param.h>

#include "arch/unwinding.h"
#include "user/base/text.h"
#include "user/record/engines/mcount/plain_records.h"
#include "user/record/sources/python/python_frames.h"

/* Bounds what forged records can cost. */
#define DEEPEST_STACK (1 << 24)

void decoder_learn_functions(struct decoder *decoder)
{
	const struct binaries *binaries = decoder->tasks->binaries;
	size_t planned = 0, known = decoder->callees.count;

	vec_each(binary, &binaries->all) {
		const struct module *module = (*binary)->module;

		planned += (*binary)->plan != NULL;
		if (!(*binary)->plan || (*binary)->first_function < decoder->callees.count)
			continue;
		while (decoder->callees.count < (*binary)->first_function)
			vec_push(&decoder->callees, { 0 });
		for (uint32_t i = 0; i < module->functions.count; i++) {
			const struct planned_function *function = &(*binary)->plan->functions[i];

			vec_push(&decoder->callees,
				 { function->dropped ? NULL : *binary, i,
				   !function->dropped && !function->switches_stacks &&
					   !function->bare_return && !function->arguments &&
					   !function->counters && !function->result &&
					   !function->splits_stack,
				   function->tail_calls && i < module->own_count &&
					   !binaries->selection->estimates_returns,
				   function->reentered });
		}
	}
	if (planned < 2 || known == decoder->callees.count)
		return;
	/* A library call may now lead to a traced function. */
	vec_each(callee, &decoder->callees)
		callee->plain =
			callee->plain && callee->function < callee->binary->module->own_count;
}

static const char *name_of_code(const struct process *process, uint64_t address)
{
	vec_each(area, &process->space.areas)
		vec_each(code, &area->binary->patches.code)
			if (address - area->bias - code->start < code->size)
				return area->binary->module->name;
	return "a library";
}

void hook_records_mark_gap(struct decoder *decoder, struct task *task, uint64_t cause,
			   uint64_t address)
{
	static const char *const reasons[GAP_CAUSES] = {
		[GAP_LIBRARIES_UNANSWERED] = "libraries changed while uktrace was not answering",
		[GAP_CODE_REPLACED] = "the program remapped code that could not be patched again",
		[GAP_CODE_DROPPED] = "the program dropped or remapped patched code before this",
		[GAP_LATE_START] = "constructors may have run before the runtime started",
	};
	char *reason;

	if (cause >= GAP_CAUSES ||
	    (cause == GAP_CODE_DROPPED && hooked_task(task)->has_lost_patches))
		return;
	hooked_task(task)->has_lost_patches |=
		cause == GAP_CODE_REPLACED || cause == GAP_CODE_DROPPED;
	reason = address ? text_format("%s, in %s", reasons[cause],
				       name_of_code(task->process, address)) :
			   text_copy(reasons[cause]);
	tasks_mark_gap(decoder->tasks, task, reason);
	free(reason);
}

void hook_records_mark_loss(struct decoder *decoder, struct task *task, struct record_loss loss)
{
	uint64_t highest =
		loss.highest == UINT64_MAX ? UINT64_MAX : ((loss.highest + 1) << PLACE_SHIFT) + 1;

	if (!loss.count)
		return;
	loss.count = MIN(loss.count, MOST_LOST);
	decoder->tasks->lost += loss.count;
	if (loss.highest == UINT64_MAX)
		python_frames_abandon(task, 0);
	task_input(task, INPUT_LOSS, .sp = loss.highest ? highest : 0, .value = loss.count);
}

static void abandon(const struct decoder *decoder, struct task *task, uint64_t time,
		    const char *reason)
{
	task_input(task, INPUT_ABANDON, time);
	task->python.count = 0;
	tasks_mark_gap(decoder->tasks, task, reason);
}

/* Takes the records that say where a task is. */
static void take_position(const struct decoder *decoder, struct task *task,
			  const struct hook_record *record, uint64_t time, uint64_t data)
{
	uint64_t what = record->what;
	uint32_t kind = what & HOOK_KIND_MASK, number = kind - HOOK_FIRST_FUNCTION;
	const struct frame *top = track_top(&task->track);
	struct input input;

	if (kind == HOOK_LANDING || kind == HOOK_SWITCH)
		input = (struct input){ kind == HOOK_LANDING ? INPUT_LANDING : INPUT_SWITCH, time,
					hook_place(what) };
	else if (kind == HOOK_ENTER || kind == HOOK_LEAVE)
		input = (struct input){ kind == HOOK_ENTER ? INPUT_INNER_ENTRY : INPUT_INNER_EXIT,
					time, hook_place(what), data };
	else if (kind == HOOK_DIVERTED || kind == HOOK_VANISHED)
		input = (struct input){ INPUT_JUMP, .sp = hook_place(what),
					.value = kind == HOOK_VANISHED,
					.call.return_address = record->return_address };
	else if (kind == HOOK_RETURN ||
		 (number < decoder->callees.count && decoder->callees.items[number].binary) ||
		 /* An untraced handler may have run on a stack that no record has told of. */
		 (kind == HOOK_HANDLED && top && top->cfa == hook_place(what) + RETURN_SLOT))
		input = hook_call_input(decoder, record, what, time);
	else
		return;
	task_take(task, &input);
}

static void take_record(struct decoder *decoder, struct task *task,
			const struct hook_record *record, uint64_t time, uint64_t data)
{
	uint64_t payload = record->what >> HOOK_KIND_BITS;
	struct hooked_task *own = hooked_task(task);

	own->exec = EXEC_NONE;
	switch (record->what & HOOK_KIND_MASK) {
	case HOOK_FORK:
		task_input(task, INPUT_TIME, time);
		decoder->on_fork(decoder, task, payload / 2, payload % 2);
		break;
	case HOOK_EXEC:
		task_input(task, INPUT_TIME, time);
		own->exec = payload <= EXEC_UNANSWERED ? payload : EXEC_NONE;
		break;
	case HOOK_SIGNAL_STACK:
		task_input(task, INPUT_SIGNAL_STACK, .sp = payload << PLACE_SHIFT, .value = data);
		break;
	case HOOK_CLOCK_LOST:
		abandon(decoder, task, time,
			"the process gave up the cycle counter, so its trace ends here");
		break;
	case HOOK_GAP:
		task_input(task, INPUT_TIME, time);
		hook_records_mark_gap(decoder, task, payload, data);
		break;
	case HOOK_SIGNAL:
		tasks_obey_signal(decoder->tasks, (int)(payload % SIGNAL_LIMIT), time);
		break;
	case HOOK_READING:
		task_input(task, INPUT_READING, .sp = hook_place(record->what),
			   .value = record->return_address, .data = &data, sizeof(data));
		break;
	case HOOK_PYTHON:
		python_take(decoder->python, task, &own->python, record, time, data);
		break;
	case HOOK_STEP_VALUE:
		own->step_value = data;
		break;
	case HOOK_STEP:
		task_input(task, INPUT_UNWIND_STEP, time, hook_place(record->what),
			   arch_strip_signature(data), own->step_value,
			   .step = record->return_address);
		break;
	default:
		take_position(decoder, task, record, time, data);
	}
}

/* The inner loop of a Python program. The last record of a block has no data behind it. */
static const struct hook_record *take_python(const struct decoder *decoder, struct task *task,
					     const struct hook_record *record,
					     const struct hook_record *end, uint64_t horizon)
{
	for (; record + 1 < end && (hook_record_what(record) & HOOK_KIND_MASK) == HOOK_PYTHON;
	     record++) {
		uint64_t time = cycles_to_time(&decoder->cycles, record->data);

		if (time >= horizon)
			break;
		python_take(decoder->python, task, &hooked_task(task)->python, record, time,
			    record[1].data);
	}
	return record;
}

const struct hook_record *hook_records_take(struct decoder *decoder, struct task *task,
					    const struct hook_record *record,
					    const struct hook_record *end, uint64_t time,
					    uint64_t horizon)
{
	if (task->track.stack->frames.count + task->python.count >= DEEPEST_STACK)
		abandon(decoder, task, 0, "more than 16 million calls were open at once");
	take_record(decoder, task, record, time, record + 1 < end ? record[1].data : 0);
	record++;
	if (hooked_task(task)->exec)
		return record;
	if (decoder->python)
		record = take_python(decoder, task, record, end, horizon);
	return plain_records_take(decoder, task, record, end, horizon);
}

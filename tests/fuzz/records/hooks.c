/* Makes up the records that the mcount runtime's hooks write. A program can forge all of them. */
#include <sys/param.h>

#include "tests/fuzz/records/script.h"
#include "user/record/engines/mcount/hook_records.h"
#include "user/record/tasks/lifecycle.h"

#define MOST_FORKS 16

static void fork_task(struct decoder *decoder, struct task *task,
		      uint64_t number __attribute__((unused)), bool same_stack)
{
	struct tasks *tasks = decoder->tasks;
	uint32_t id = FIRST_TASK + tasks->by_id.count;
	struct task *child;

	if (tasks->by_id.count > TASKS + MOST_FORKS)
		return;
	child = tasks_add(tasks, id, id, (pid_t)id);
	tasks_begin_events(tasks, child, task->track.time, task->visible_id);
	process_copy(child->process, task->process);
	if (same_stack)
		lifecycle_inherit_frames(child, task);
}

static struct hook_record make_record(struct script *script, const struct decoder *decoder)
{
	uint32_t choice = script_choice(script, 256);
	uint64_t payload = script_stack_pointer(script) >> PLACE_SHIFT, kind;
	struct hook_record record = { .time = script_time(script) };

	if (choice < 96)
		kind = HOOK_FIRST_FUNCTION + script_choice(script, decoder->callees.count + 1);
	else if (choice < 144)
		kind = HOOK_RETURN;
	else if (choice < 176)
		kind = HOOK_PYTHON;
	else if (choice < 192)
		kind = HOOK_READING;
	else
		kind = choice % HOOK_FIRST_FUNCTION;
	if (kind == HOOK_PYTHON || choice >= 224)
		payload =
			script_choice(script, 16) ? script_choice(script, 64) : script_word(script);
	record.return_address = kind < HOOK_FIRST_FUNCTION && script_choice(script, 4) ?
					script_choice(script, 24) :
					script_word(script);
	record.what = payload << HOOK_KIND_BITS | kind;
	return record;
}

/* At the end of a block, so that AddressSanitizer sees a read past that. */
static void play_run(struct script *script, struct decoder *decoder, struct task *task)
{
	size_t count = 1 + script_choice(script, 32);
	struct hook_record *records = allocate_array(struct hook_record, count);

	for (size_t i = 0; i < count; i++) {
		uint32_t kind;

		records[i] = make_record(script, decoder);
		kind = records[i].what & HOOK_KIND_MASK;
		if (kind > HOOK_EXEC && kind < HOOK_FIRST_FUNCTION && i + 1 < count)
			records[++i] =
				(struct hook_record){ .data = script_word(script), HOOK_DATA };
	}
	for (const struct hook_record *record = records; record < records + count;) {
		record = hook_records_take(decoder, task, record, records + count,
					   MIN((uint64_t)record->time, script->time), script->time);
	}
	free(records);
}

void play_hook_records(struct script *script)
{
	static struct python_session session;
	struct tasks *tasks = &script->recorder->tasks;
	struct decoder decoder = { tasks, .cycles = { .scale = 1LL << 32 }, .on_fork = fork_task };
	struct task *threads[TASKS];

	tasks->binaries->selection->python = true;
	decoder.python = python_create(tasks, &session);
	decoder_learn_functions(&decoder);
	tasks->started = true;
	for (uint32_t i = 0; i < TASKS; i++) {
		threads[i] = tasks_add(tasks, FIRST_TASK + i, FIRST_TASK, (pid_t)(FIRST_TASK + i));
		tasks_begin_events(tasks, threads[i], script->time, 0);
		script_load_program(script, threads[i]);
	}
	while (script_goes_on(script)) {
		uint32_t choice = script_choice(script, 256);
		struct task *task = threads[choice < 128 ? 0 : choice % TASKS];

		if (choice >= 248)
			hook_records_mark_loss(
				&decoder, task,
				(struct record_loss){ script_word(script), script_word(script) });
		else if (choice >= 244)
			lifecycle_exec(task, script->time);
		else
			play_run(script, &decoder, task);
	}
	lifecycle_end_all(tasks);
	python_free(decoder.python);
	vec_free(&decoder.callees);
}

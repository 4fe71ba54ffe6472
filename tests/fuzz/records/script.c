#include "tests/fuzz/records/script.h"

#define STACK_ADDRESS 0x7ffd00008000

uint32_t script_choice(struct script *script, uint32_t count)
{
	return scan_fixed(&script->input, 1) % count;
}

/* A record may be stamped a little before the one that it follows. */
uint64_t script_time(struct script *script)
{
	uint32_t choice = script_choice(script, 256);

	script->time += 1U << choice % 20;
	return script->time - (choice >= 240 ? 5000 : 0);
}

uint64_t script_stack_pointer(struct script *script)
{
	static const uint64_t stacks[] = { STACK_ADDRESS,
					   STACK_ADDRESS - 0x1000,
					   STACK_ADDRESS - 0x10000,
					   0x7f0000000000,
					   0x7f0000000400,
					   0x10000,
					   0,
					   UINT64_MAX - 15 };
	uint32_t choice = script_choice(script, 256);

	if (choice == 255)
		script->sp = scan_fixed(&script->input, sizeof(script->sp));
	else if (choice >= 224)
		script->sp = stacks[choice % ARRAY_SIZE(stacks)];
	else
		script->sp = (script->sp ?: STACK_ADDRESS) + (choice % 8 - 4ULL) * sizeof(uint64_t);
	return script->sp;
}

static uint64_t bias_of(const struct binary *program)
{
	vec_each(segment, &program->module->segments)
		if (segment->executable)
			return CODE_ADDRESS - segment->address;
	return 0;
}

uint64_t script_word(struct script *script)
{
	static const uint64_t extremes[] = {
		0, 1, 2, UINT32_MAX, INT64_MAX, 1ULL << 63, UINT64_MAX
	};
	const struct binary *program = script->recorder->program;
	const struct module *module = program->module;
	const struct plan *plan = program->plan;
	uint32_t kind = script_choice(script, 8), choice = script_choice(script, 256);

	if (kind <= 1 && plan->returns.count)
		return bias_of(program) + plan->returns.items[choice % plan->returns.count].address;
	if (kind <= 3)
		return bias_of(program) +
		       module->functions.items[choice % module->own_count].address +
		       (kind == 3 ? script_choice(script, 64) : 0);
	if (kind == 4)
		return bias_of(program) + module->end * choice / 250;
	if (kind == 5)
		return script->sp + choice * sizeof(uint64_t);
	if (kind == 6)
		return extremes[choice % ARRAY_SIZE(extremes)];
	return scan_fixed(&script->input, 1 + choice % sizeof(uint64_t));
}

void script_words(struct script *script, void *words, size_t count)
{
	for (size_t i = 0, left = script_choice(script, 8); i < count && left; left--) {
		uint64_t word = script_word(script);
		uint32_t step = script_choice(script, 256);

		memcpy((char *)words + i * sizeof(word), &word, sizeof(word));
		i += step < 192 ? 1 : 1 + step % 64;
	}
}

void script_text(struct script *script, char *text, size_t room)
{
	uint32_t choice = script_choice(script, 256);
	size_t length = choice >= 224 ? room - 1 : choice % 8 % room;

	for (size_t i = 0; i < length; i++)
		text[i] = (char)(i < 8 ? scan_fixed(&script->input, 1) : (uint8_t)text[i - 8]);
	text[length] = 0;
}

void script_load_program(struct script *script, struct task *task)
{
	if (task && !task->process->space.mappings.count)
		process_assume(task->process, script->recorder->program, CODE_ADDRESS,
			       script->time);
}

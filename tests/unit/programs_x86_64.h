/* Small x86-64 programs as modules with no file, for the planners' tests. */
#pragma once

#include <sys/mman.h>

#include "tests/unit/unit.h"

#include "user/base/text.h"
#include "user/plan/plan.h"

#define CODE_ADDRESS 4096
#define PROGRAM_MEMORY (64 << 10)
#define RANDOM_FUNCTIONS 5
#define MOST_STATEMENTS 9
#define LOOP_ROUNDS 6

/* A symbol in the assembly of an example, and its address in the module. */
#define LABEL(name)                          \
	({                                   \
		extern const uint8_t name[]; \
		name;                        \
	})
#define AT(program, name) (CODE_ADDRESS + (uint64_t)(LABEL(name) - (program)->source))

/* The labels are those of the functions, and then that of the end. */
#define LOAD(program, ...) program_load(program, (const uint8_t *const[]){ __VA_ARGS__, NULL })

/* All its functions are selected. The first is called from outside. */
struct program {
	const uint8_t *source;
	uint8_t *memory; /* executable, with the code at CODE_ADDRESS */
	struct module module;
	struct filter_spec filter;
	struct selection selection;
};

static inline void program_load(struct program *program, const uint8_t *const *labels)
{
	struct module *module = &program->module;
	size_t size = 0;

	*program = (struct program){
		labels[0],
		mmap(NULL, PROGRAM_MEMORY, PROT_READ | PROT_WRITE | PROT_EXEC,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		.module = { .name = "program", .build_id = "", .functions_loaded = true },
		.selection = { .filter = &program->filter }
	};
	assert_ptr_not_equal(program->memory, MAP_FAILED);
	for (; labels[1]; labels++, module->own_count++) {
		vec_push(&module->functions,
			 { CODE_ADDRESS + size, text_format("f%u", module->own_count),
			   .size = labels[1] - labels[0], .described_after = NO_FUNCTION });
		size += labels[1] - labels[0];
	}
	memcpy(program->memory + CODE_ADDRESS, program->source, size);
	module->image = program->memory;
	module->end = module->size = CODE_ADDRESS + size;
	vec_push(&module->segments, { CODE_ADDRESS, CODE_ADDRESS, size, .executable = true });
}

static inline void program_free(struct program *program)
{
	vec_each(function, &program->module.functions)
		free(function->name);
	vec_free(&program->module.functions);
	vec_free(&program->module.segments);
	munmap(program->memory, PROGRAM_MEMORY);
}

static inline uint64_t draw(uint64_t *seed, uint64_t limit)
{
	*seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return (*seed >> 24) % limit;
}

struct fixup {
	size_t end, size;
	const size_t *target;
};

struct generator {
	uint64_t seed;
	byte_vec code;
	VEC(struct fixup) fixups;
	size_t functions[RANDOM_FUNCTIONS + 1], statements[RANDOM_FUNCTIONS][MOST_STATEMENTS];
};

#define EMIT(generator, bytes) vec_append(&(generator)->code, bytes, sizeof(bytes) - 1)

static inline void emit_distance(struct generator *generator, size_t size, const size_t *target)
{
	bytes_put_fixed(&generator->code, 0, size);
	vec_push(&generator->fixups, { generator->code.count, size, target });
}

/* Branches take the next bit of %rdi, loops count %esi down, and %rax is a hash of the path. */
static inline void emit_statement(struct generator *generator, size_t function, size_t index,
				  size_t count, bool has_frame)
{
	uint64_t *seed = &generator->seed;
	const size_t *own = generator->statements[function];
	const size_t *callee =
		function + 1 < RANDOM_FUNCTIONS ?
			&generator->functions[function + 1 +
					      draw(seed, RANDOM_FUNCTIONS - function - 1)] :
			NULL;
	uint64_t kind = index + 1 < count ? draw(seed, 14) : 12 + draw(seed, 2);

	if (kind < 2) {
		EMIT(generator, "\xff\xc0"); /* inc %eax */
	} else if (kind == 2) {
		EMIT(generator, "\x90");
	} else if (kind == 3 && index) {
		EMIT(generator, "\xf3\x90"); /* pause, which can be neither probed nor moved */
	} else if (kind == 4 || kind == 5) {
		EMIT(generator, "\x48\xd1\xcf\x72"); /* ror %rdi; jc */
		emit_distance(generator, 1, &own[index + 1 + draw(seed, count - index - 1)]);
	} else if (kind == 6) {
		EMIT(generator, "\x48\xd1\xcf\x0f\x82"); /* the same, with a long jc */
		emit_distance(generator, 4, &own[index + 1 + draw(seed, count - index - 1)]);
	} else if (kind == 7) {
		EMIT(generator, "\xff\xce\x7f"); /* dec %esi; jg */
		emit_distance(generator, 1, &own[draw(seed, index + 1)]);
	} else if (kind >= 8 && kind <= 10 && callee) {
		EMIT(generator, "\xe8");
		emit_distance(generator, 4, callee);
	} else if (kind < 12) {
		EMIT(generator, "\x48\x8d\x44\x40\x01"); /* lea 1(%rax,%rax,2), %rax */
	} else {
		vec_append(&generator->code, "\x5b", has_frame); /* pop %rbx */
		callee = draw(seed, 4) ? NULL : callee;
		vec_push(&generator->code, callee ? 0xe9 : 0xc3); /* a tail call, or ret */
		if (callee)
			emit_distance(generator, 4, callee);
	}
}

/* Functions with branches, loops, calls, tail calls and dead code, which always return. */
static inline void program_generate(struct program *program, uint64_t seed)
{
	struct generator generator = { seed * 0x9e3779b97f4a7c15ULL };
	const uint8_t *labels[RANDOM_FUNCTIONS + 2] = { NULL };

	for (size_t i = 0; i < RANDOM_FUNCTIONS; i++) {
		size_t count = 1 + draw(&generator.seed, MOST_STATEMENTS);
		bool has_frame = draw(&generator.seed, 2);

		vec_append(&generator.code, "\x53", has_frame); /* push %rbx */
		for (size_t j = 0; j < count; j++) {
			generator.statements[i][j] = generator.code.count;
			emit_statement(&generator, i, j, count, has_frame);
		}
		vec_append(&generator.code, "\x90\x90\x90\x90\x90\x90", draw(&generator.seed, 7));
		generator.functions[i + 1] = generator.code.count;
	}
	vec_each(fixup, &generator.fixups) {
		uint64_t distance = *fixup->target - fixup->end;

		memcpy(generator.code.items + fixup->end - fixup->size, &distance, fixup->size);
	}
	for (size_t i = 0; i <= RANDOM_FUNCTIONS; i++)
		labels[i] = generator.code.items + generator.functions[i];
	program_load(program, labels);
	vec_free(&generator.code);
	vec_free(&generator.fixups);
}

/* Whether an instruction of a generated program calls a function, or jumps to another. */
static inline bool enters_function(const struct instruction *insn)
{
	return insn->kind == INSN_CALL || insn->kind == INSN_JUMP;
}

/* Interprets a generated program, with `bits` in %rdi. Returns the addresses that it runs. */
static inline address_vec program_path(const struct program *program, uint64_t bits)
{
	address_vec path = { 0 }, returns = { 0 };
	int rounds = LOOP_ROUNDS;
	bool taken = false;

	vec_push(&returns, 0);
	for (uint64_t at = CODE_ADDRESS; at;) {
		struct instruction insn = module_decode(&program->module, at);

		vec_push(&path, at);
		if (!memcmp(program->memory + at, "\x48\xd1", 2)) {
			taken = bits & 1;
			bits = bits >> 1 | bits << 63;
		} else if (!memcmp(program->memory + at, "\xff\xce", 2)) {
			taken = --rounds > 0;
		}
		at += insn.length;
		if (insn.kind == INSN_CALL)
			vec_push(&returns, at);
		if (insn.kind == INSN_RETURN)
			at = returns.items[--returns.count];
		else if (enters_function(&insn) || (insn.kind == INSN_BRANCH && taken))
			at = insn.target;
	}
	vec_free(&returns);
	return path;
}

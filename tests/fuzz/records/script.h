/*
 * An input, read as a series of records from an engine. What the kernel vouches for is kept in
 * range; every word that comes from the traced program can have any value.
 */
#pragma once

#include "tests/fuzz/fuzz.h"
#include "user/record/engines/engine.h"

/* Above every real id, so that no other process is looked into. */
#define FIRST_TASK (1U << 23)
#define TASKS 4
#define CODE_ADDRESS 0x555500001000

struct script {
	struct scanner input;
	struct recorder *recorder;
	uint64_t time, sp;
};

static inline bool script_goes_on(const struct script *script)
{
	return scan_left(&script->input) > 0;
}

/* Below `count`, which is at most 256. */
uint32_t script_choice(struct script *script, uint32_t count);

uint64_t script_time(struct script *script);

/* These are mostly such as the program would have, and otherwise arbitrary. */
uint64_t script_stack_pointer(struct script *script);
uint64_t script_word(struct script *script);

/* Sets a few of the words, and leaves the others as they are. */
void script_words(struct script *script, void *words, size_t count);

/* It ends with a NUL. */
void script_text(struct script *script, char *text, size_t room);

/* Gives the task's process the program's code. */
void script_load_program(struct script *script, struct task *task);

/* Each sets its engine up, feeds it to the end of the input, and frees the tasks. */
void play_ring_records(struct script *script);
void play_hook_records(struct script *script);

/* What the libFuzzer targets share. Each runs in a folder of its own, which it may fill. */
#pragma once

#include <stdio.h>

#include "user/base/bytes.h"
#include "user/cli/options/options.h"

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* A broken promise is a finding, like a crash. */
#define FUZZ_CHECK(condition) ((condition) ? (void)0 : fuzz_fail(#condition))
void fuzz_fail(const char *promise) __attribute__((noreturn));

/* An input's last bytes choose among the ways to treat it. `place` counts from the end. */
static inline size_t fuzz_choice(const uint8_t *data, size_t size, size_t place, size_t choices)
{
	return place < size ? data[size - 1 - place] % choices : 0;
}

void fuzz_write(const char *name, const void *data, size_t size);
void fuzz_empty_folder(void);

/* A command line, whose words are separated by spaces. */
struct fuzz_command {
	char *text;
	VEC(char *) words;
	struct options options;
};

/* Returns what options_parse() does. The command needs freeing in either case. */
int fuzz_command_parse(struct fuzz_command *command, const char *line);
void fuzz_command_free(struct fuzz_command *command);

/* Runs a command that reads a recording. No text that it prints may drive a terminal. */
void fuzz_command_show(struct fuzz_command *command);

/* Shows the recording at `path` with the view and the filters that the input chooses. */
void fuzz_show(const char *path, const uint8_t *data, size_t size);

/* Takes over the terminal, and restores it however the process ends or stops. */
#pragma once

#include <stdbool.h>

#define CONTROL(letter) ((letter)&0x1f)
#define KEY_ESCAPE CONTROL('[')
#define NO_KEY (-1)
#define KEY_HANGUP (-2) /* the terminal is gone */

/*
 * Fails unless there is a terminal that the browser can use. If the recording comes from standard
 * input, keys are read from the controlling terminal.
 */
int terminal_check(bool input_is_taken);

int terminal_open(bool is_colored);
void terminal_close(void);

/*
 * A byte, one of ncurses' codes, or one of the above. Enter is '\n'. KEY_RESIZE also comes after a
 * stop, and says that everything must be drawn again.
 */
int terminal_key(bool waits);

/* Lends the terminal to a command. Returns its wait status, or a negative errno. */
int terminal_run(char *const *command);

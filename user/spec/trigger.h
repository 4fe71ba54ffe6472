/* What happens at a function: the ACTION in FUNCTION@ACTION,ACTION. */
#pragma once

#include "user/base/spelling.h"
#include "user/spec/condition.h"

enum action {
	ACTION_FILTER = 1 << 0,
	ACTION_NOTRACE = 1 << 1,
	ACTION_HIDE = 1 << 2,
	ACTION_CALLER = 1 << 3,
	ACTION_DEPTH = 1 << 4,
	ACTION_TIME = 1 << 5,
	ACTION_SIZE = 1 << 6,
	ACTION_TRACE = 1 << 7,
	ACTION_TRACE_ON = 1 << 8,
	ACTION_TRACE_OFF = 1 << 9,
	ACTION_FINISH = 1 << 10,
	ACTION_BACKTRACE = 1 << 11,
	ACTION_COLOR = 1 << 12,
	ACTION_READ_MEMORY = 1 << 13,
	ACTION_READ_FAULTS = 1 << 14,
	ACTION_READ_PMU = 1 << 15,
	ACTION_RECOVER = 1 << 16, /* does nothing, since return addresses are never replaced */
	ACTION_KERNEL_FILTER = 1 << 17, /* of -F with @kernel, which chooses among kernel frames */
};

/* Those that only the engines can do. */
#define RECORDING_ACTIONS \
	(ACTION_READ_MEMORY | ACTION_READ_FAULTS | ACTION_READ_PMU | ACTION_RECOVER)

/* Those that change how replay prints a call. */
#define DISPLAY_ACTIONS (ACTION_BACKTRACE | ACTION_COLOR)

enum name_color {
	NAME_RED,
	NAME_GREEN,
	NAME_BLUE,
	NAME_YELLOW,
	NAME_MAGENTA,
	NAME_CYAN,
	NAME_BOLD,
	NAME_GRAY
};

struct trigger {
	uint32_t actions;
	uint32_t depth, size, color;
	uint32_t skipped_frames, most_frames; /* of a backtrace; the second is 0 if not given */
	uint64_t time;
};

/*
 * Parses FUNCTION[@ITEM,...], where an item is an action, a condition or a module. The actions are
 * added to the trigger. *pattern gets FUNCTION or FUNCTION@MODULE, to be freed even after a
 * failure.
 */
int trigger_parse(const char *text, struct trigger *trigger, struct condition *condition,
		  char **pattern);

/* Looks for the action that an item is a mistyping of. */
struct spelling trigger_guess_action(const char *item);

/* Whether an item names an argument or the result, as those of -A and -R do. */
bool trigger_item_is_value(const char *item);

/* Adds a later trigger's actions to those of an earlier one. */
void trigger_merge(struct trigger *trigger, const struct trigger *later);

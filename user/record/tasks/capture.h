/*
 * With UKTRACE_CAPTURE set to a folder, writes down all that the rebuilder is told, so that a race
 * which was seen once can be replayed without a kernel; see docs/testing.md. Pointers are written
 * as they are, to serve as names. Only the build that wrote a capture can read it.
 */
#pragma once

#include "user/record/frames/input.h"
#include "user/record/frames/track.h"

/* Each names its `subject`, and its `value` or the data that follows. */
enum capture_kind {
	CAPTURE_END,
	CAPTURE_COMMAND, /* data: the struct selection, and uktrace's arguments */
	CAPTURE_CATALOG, /* data: the payload of a catalog chunk */
	CAPTURE_PLAN, /* a binary, new or changed; data: see capture_plan() */
	CAPTURE_CODE, /* a space; value: how many mappings; data: its signal return, those, its
			 areas */
	CAPTURE_PLACE, /* a space; value: a return address; data: its struct return_place */
	CAPTURE_OWN_EXITS, /* a space; value: a function */
	CAPTURE_FORGET_PLACES, /* a space */
	CAPTURE_FREE_SPACE,
	CAPTURE_TRACK, /* a new one; value: its space */
	CAPTURE_BEGIN, /* a track's events; value: its task's number in the catalog */
	CAPTURE_INPUT, /* a track; data: the struct input, and its data or its event's values */
	CAPTURE_FREE_TRACK,
};

/* The next one is at the next multiple of 8 bytes behind the data. */
struct capture_record {
	uint32_t kind, size;
	const void *subject;
	uint64_t value;
};

/* NULL unless it is asked for. Each of the other functions takes that, and then does nothing. */
struct capture *capture_open(const struct selection *selection, const struct catalog *catalog);
void capture_close(struct capture *capture);
void capture_note(struct capture *capture, enum capture_kind kind, const void *subject,
		  uint64_t value);
void capture_plan(struct capture *capture, const struct binary *binary);
void capture_place(struct capture *capture, struct address_space *space, uint64_t address);
void capture_input(struct capture *capture, const struct track *track, const struct input *input);

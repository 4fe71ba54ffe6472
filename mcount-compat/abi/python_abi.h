/*
 * What the runtime's Python hook tells the recorder. Its records are of the kind HOOK_PYTHON, with
 * an enum python_message for a return address. Functions are known by numbers that the hook draws.
 */
#pragma once

#include <linux/types.h>

enum python_message {
	PYTHON_BYTES, /* the data is eight bytes of the next message's body; the payload, where */
	PYTHON_START, /* texts: the version, sys.path[0], and the module that -m names */
	PYTHON_DEFINE, /* a struct python_definition, and texts: the module, the name, the file */
	PYTHON_CALL, /* the body, if any, is a struct python_value for each argument */
	PYTHON_RETURN, /* likewise for the result */
	PYTHON_UNWIND, /* an exception has ended the call */
	PYTHON_PAUSE, /* the program has put a profiler of its own in the hook's place */
	PYTHON_FOUND, /* a frame that is on the stack, innermost first */
	PYTHON_RESUME, /* those were all */
	PYTHON_NO_BUILTINS, /* the program has taken the spare ones of sys.monitoring's tools */
	PYTHON_END, /* and all others */
	PYTHON_SUBINTERPRETER, /* one is being made */
};

/* A text ends with a NUL, and is padded to whole words. A function written in C has no file. */
struct python_definition {
	__u32 line, size;
};

#define PYTHON_TEXT_BYTES 4096
#define PYTHON_MOST_ARGUMENTS 20
#define PYTHON_STRING_CHARACTERS 100

enum python_type {
	PYTHON_UNKNOWN,
	PYTHON_INTEGER,
	PYTHON_REAL,
	PYTHON_STRING, /* the number is the text's length */
	PYTHON_CONSTANT, /* the text is None, True or False */
	PYTHON_OBJECT, /* the text names its type */
};

/* A text follows. */
struct python_value {
	__u64 type, number;
};

#define PYTHON_BITMAP_WORDS 1024

struct python_session {
	__u32 wanted, wants_values;
	__u32 refused; /* interpreters that cannot be traced */
	char refused_version[28];
	__u64 functions; /* the last number that was drawn */
	__u64 valueless[PYTHON_BITMAP_WORDS]; /* by number: no one asks for their values */
};

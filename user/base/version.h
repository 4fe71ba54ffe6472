/* The version of uktrace, as --version and `info` give it. */
#pragma once

#define UKTRACE_VERSION "v0.1"

/* What --version prints: the version, and the optional parts that this build has and lacks. */
extern const char version_description[];

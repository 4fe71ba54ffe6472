/* The version of uktrace, as --version and `info` give it. */
#pragma once

#define UKTRACE_VERSION "v0.1"

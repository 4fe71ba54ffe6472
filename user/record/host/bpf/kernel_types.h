/*
 * An excerpt of the kernel's BTF. libbpf searches all of that once for each type that a program
 * reads, which would be a fifth of uktrace's start.
 */
#pragma once

struct btf;

/* Writes the kernel's types that have the names of the programs' own. Returns 0 or an errno. */
int kernel_types_write(int fd, const struct btf *own);

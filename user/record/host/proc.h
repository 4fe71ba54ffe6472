/* What /proc says of a live task; memory_map.h has its memory. The id 0 stands for uktrace. */
#pragma once

#include <sys/stat.h>

#include "user/base/bytes.h"
#include "user/base/table.h"

/* Opens a file in a task's folder. Returns -1, with errno set, if it cannot. */
int proc_open(pid_t task, const char *name, int mode);

/* These give a text to be freed, or NULL if the task is gone or may not be looked into. */
char *proc_text(pid_t task, const char *name);
char *proc_status(pid_t task, const char *label);
char *proc_name(pid_t task);
char *proc_program(pid_t task);

/* A number in its status, or 0. */
uint64_t proc_status_number(pid_t task, const char *label, int base);

/* The letter of its state, or 0. */
char proc_state(pid_t task);

#define PARENT_FIELD 4

/* A field of a thread's stat file, as proc(5) numbers them from 4 on; or -1. */
long proc_stat_field(pid_t task, int number);

/* The texts in its `cmdline` or `environ`, each with its NUL. */
byte_vec proc_words(pid_t task, const char *name);
index_vec proc_threads(pid_t process);
index_vec proc_processes(void);

/* Describes its executable. Returns false if it has none, or may not be looked into. */
bool proc_stat_program(pid_t task, struct stat *file);

/* Whether its executable is that file. */
bool proc_runs(pid_t task, const struct stat *file);

/* Whether some line of its `maps` holds a text. */
bool proc_maps_mention(pid_t task, const char *text);

/* The path by which uktrace finds what a task would find with openat(). To be freed. */
char *proc_path(pid_t task, int folder, const char *path);

/* Takes the kernel's " (deleted)" off a path, and returns that. */
char *proc_trim_path(char *path);

/* Whether no task has an id; and those of a table's keys that no task has. */
bool proc_is_gone(uint32_t id);
index_vec proc_list_gone(const struct table *table);

/* Whether a task has neither ended nor begun to. */
bool proc_is_running(pid_t task);

/* The process's own id; or, once its first thread has ended, another's that shows its memory. */
pid_t proc_live_thread(pid_t process);

/* Where a task that sleeps in the kernel will go on; or 0. */
uint64_t proc_sleeping_ip(pid_t task);

/* Whether its last exec gave it privileges, or that cannot be told. */
bool proc_is_secure(pid_t task);

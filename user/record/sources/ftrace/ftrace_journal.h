/*
 * Changes to ftrace, each written down before it is made. A journal is a file that its recorder
 * keeps locked, so one that is not locked was left by a recorder that was killed.
 */
#pragma once

struct ftrace_journal;

/* Puts back what killed recorders have changed. It costs one system call if there are none. */
void ftrace_journals_recover(void);

/* Takes over tracefs's `root`. Other recorders wait from here until ftrace_journal_settle(). */
int ftrace_journal_open(int root, struct ftrace_journal **journal);
void ftrace_journal_settle(struct ftrace_journal *journal);

/* Undoes every change that nobody has changed since. `journal` may be NULL. */
void ftrace_journal_close(struct ftrace_journal *journal);

/* These take paths from the root, and return 0 or a negative errno that fail() has described. */
int ftrace_journal_set(struct ftrace_journal *journal, const char *setting, const char *value);
int ftrace_journal_make_instance(struct ftrace_journal *journal, const char *path);

/* Marks the top level as this recorder's, with an id in its list of tasks that no task can have. */
int ftrace_journal_claim(struct ftrace_journal *journal);

/* A setting in the form that sets it, to be freed: "" for an empty list, or if it is missing. */
char *ftrace_setting(int folder, const char *name);

/* What `record --host` and `recv` say to each other. docs/file-format.md describes it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define DEFAULT_PORT "8090"
#define REMOTE_GREETING "uktrace 1 "
#define REMOTE_YES "ok "
#define REMOTE_NO "no "
#define REMOTE_LINE_SIZE 512

/* Whether a receiver would store a recording under this name. */
bool remote_name_is_plain(const char *name);

/* "host:port", to be freed. */
char *remote_address_text(const char *host, const char *port);

/* Returns a socket on which the receiver awaits the recording, or a negative errno. */
int remote_connect(const char *host, const char *port, const char *name);

/*
 * Waits for the receiver to say that it has stored all. If `status` is a failure to send, only
 * looks whether the receiver has given a reason. Returns the status to go on with.
 */
int remote_conclude(int fd, const char *address, int status);

/* Reads a printable line of REMOTE_LINE_SIZE at most, and nothing more. False if none comes. */
bool remote_read_line(int fd, char *line, unsigned seconds);
bool remote_write_line(int fd, const char *word, const char *rest);

/* What `record --host` and `recv` say to each other. docs/file-format.md describes it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define DEFAULT_PORT "8090"
#define PROTOCOL_GREETING "uktrace 1 "
#define PROTOCOL_YES "ok "
#define PROTOCOL_NO "no "
#define PROTOCOL_LINE_SIZE 512

/* Whether a receiver would store a recording under this name. */
bool protocol_name_is_plain(const char *name);

/* "host:port", to be freed. */
char *protocol_address_text(const char *host, const char *port);

/* Returns a socket on which the receiver awaits the recording, or a negative errno. */
int protocol_connect(const char *host, const char *port, const char *name);

/*
 * Waits for the receiver to say that it has stored all. If `status` is a failure to send, only
 * looks whether the receiver has given a reason. Returns the status to go on with.
 */
int protocol_conclude(int fd, const char *address, int status);

/* Reads a printable line of PROTOCOL_LINE_SIZE at most, and nothing more. False if none comes. */
bool protocol_read_line(int fd, char *line, unsigned seconds);
bool protocol_write_line(int fd, const char *word, const char *rest);

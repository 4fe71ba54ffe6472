#include "user/record/sources/scheduler/file_names.h"

#include <arpa/inet.h>
#include <sys/param.h>

#include "user/base/text.h"

static size_t length_of(const struct file_description *file)
{
	return MIN(file->length, sizeof(file->name));
}

static char *join_path(const struct file_description *file)
{
	char *path = text_copy("");

	for (size_t at = 0, length; at < length_of(file); at += length + 1) {
		char *tail = path;

		length = strnlen(file->name + at, length_of(file) - at);
		path = text_format("/%.*s%s", (int)length, file->name + at, tail);
		free(tail);
	}
	return path;
}

static char *path_text(const struct file_description *file)
{
	char *path = join_path(file);
	char *text =
		text_format("%s%s", file->kind == FILE_CUT_PATH ? "..." : "", *path ? path : "/");

	free(path);
	return text;
}

/* A path that fills its buffer may have been cut. */
static char *opening_text(const struct file_description *file)
{
	return text_format("%.*s%s", (int)length_of(file), file->name,
			   file->length >= PATH_BYTES ? "..." : "");
}

static char *anonymous_text(const struct file_description *file)
{
	size_t length = strnlen(file->name, length_of(file));
	bool has_brackets = length > 2 && *file->name == '[' && file->name[length - 1] == ']';

	return length ? text_copy_part(file->name + has_brackets, length - 2UL * has_brackets) :
			NULL;
}

/* An abstract address begins with a NUL, and is shown with @ as other tools do. */
static char *unix_text(const struct file_description *file)
{
	bool is_abstract = length_of(file) && !*file->name;

	return text_format("%s%.*s", is_abstract ? "@" : "", (int)length_of(file) - is_abstract,
			   file->name + is_abstract);
}

/* A socket that listens on IPv6 sees a peer on IPv4 under a mapped address. */
static char *inet_text(const struct file_description *file, const uint8_t *bytes, unsigned port)
{
	char host[INET6_ADDRSTRLEN];
	struct in6_addr address;

	memcpy(&address, bytes, sizeof(address));
	if (file->kind == FILE_IPV6 && !IN6_IS_ADDR_V4MAPPED(&address))
		return text_format("[%s]:%u", inet_ntop(AF_INET6, bytes, host, sizeof(host)), port);
	if (file->kind == FILE_IPV6)
		bytes += sizeof(address) - sizeof(struct in_addr);
	return text_format("%s:%u", inet_ntop(AF_INET, bytes, host, sizeof(host)), port);
}

static char *socket_text(const struct file_description *file, char **group)
{
	bool is_unix = file->kind == FILE_UNIX;
	char *own = is_unix ? unix_text(file) : inet_text(file, file->local, file->local_port);
	char *peer = is_unix ? unix_text(file) : inet_text(file, file->remote, file->remote_port);
	char *text;

	if (file->role == SOCKET_CONNECTED) {
		text = text_copy(peer);
	} else if (file->role == SOCKET_LISTENING) {
		text = text_format("listener %s", own);
	} else {
		text = is_unix ? text_format("client of %s", own) :
				 text_format("client %s of %s", peer, own);
		*group = text_format("clients of %s", own);
	}
	free(own);
	free(peer);
	return text;
}

static char *text_of(const struct file_description *file, char **group)
{
	switch (file->kind) {
	case FILE_PATH:
	case FILE_CUT_PATH:
		return path_text(file);
	case FILE_OPENING:
		return opening_text(file);
	case FILE_ANONYMOUS:
		return anonymous_text(file);
	case FILE_PIPE:
		return text_format("pipe:[%llu]", file->identity);
	case FILE_SOCKET:
		return text_format("socket:[%llu]", file->identity);
	case FILE_IPV4:
	case FILE_IPV6:
	case FILE_UNIX:
		return socket_text(file, group);
	default:
		return NULL;
	}
}

/* Frees the text. */
static const char *keep(struct catalog *catalog, char *text)
{
	uint32_t number;

	if (!text)
		return NULL;
	number = catalog_add_text(catalog, text);
	free(text);
	return catalog->texts.items[number];
}

static enum file_role role_of(const struct file_description *file)
{
	if (file->kind < FILE_IPV4 || file->role == SOCKET_CONNECTED)
		return ROLE_OTHER_FILE;
	return file->role == SOCKET_ACCEPTED ? ROLE_CLIENT : ROLE_LISTENER;
}

struct wait_file file_name_of(struct catalog *catalog, const struct file_description *file)
{
	char *group = NULL, *name = text_of(file, &group);

	return (struct wait_file){ keep(catalog, name), keep(catalog, group), file->identity,
				   role_of(file) };
}

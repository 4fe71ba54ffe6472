/* An input is what a stranger sends to `recv`, or answers to a sender. */
#include <dirent.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/fuzz/fuzz.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/transport/connection.h"
#include "user/transport/protocol.h"

/* A socket holds this much with nobody reading. */
#define LONGEST_INPUT 100000

/* The second socket gives the input, and then its end. */
static void connect_pair(int sockets[2], const uint8_t *data, size_t size)
{
	FUZZ_CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
	FUZZ_CHECK(!file_write(sockets[0], data, size) && !shutdown(sockets[0], SHUT_WR));
}

static void check_file(const char *name, struct scanner sent, bool is_whole)
{
	int fd = open(name, O_RDONLY);
	byte_vec kept = { 0 };

	FUZZ_CHECK(fd >= 0 && !file_read_rest(fd, &kept) && !close(fd));
	FUZZ_CHECK(is_whole ? kept.count == scan_left(&sent) : kept.count <= scan_left(&sent));
	FUZZ_CHECK(!memcmp(kept.items, sent.at, kept.count));
	vec_free(&kept);
}

/* Every file is the start of what followed the greeting. Returns how many there are. */
static size_t check_files(const uint8_t *data, size_t size, bool are_whole)
{
	const uint8_t *greeting_end = memchr(data, '\n', size);
	DIR *folder = opendir(".");
	size_t count = 0;

	FUZZ_CHECK(folder);
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
			continue;
		FUZZ_CHECK(greeting_end && !strchr(".-", entry->d_name[0]));
		check_file(entry->d_name, (struct scanner){ greeting_end + 1, data + size },
			   are_whole);
		count++;
	}
	closedir(folder);
	return count;
}

/* Returns whether the receiver has confirmed the recording. */
static bool send_once(const struct receiver_request *request, const uint8_t *data, size_t size)
{
	char line[PROTOCOL_LINE_SIZE] = "";
	int sockets[2];

	connect_pair(sockets, data, size);
	connection_run(request, sockets[1], "a stranger");
	FUZZ_CHECK(protocol_read_line(sockets[0], line, 0));
	if (text_starts_with(line, PROTOCOL_YES))
		FUZZ_CHECK(protocol_read_line(sockets[0], line, 0));
	close(sockets[0]);
	return text_starts_with(line, PROTOCOL_YES);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct receiver_request request = { .max_size = size % 2 ? 0 : 1024 };
	size_t rounds = 1 + size % 4, confirmed = 0;
	int sockets[2];

	if (size > LONGEST_INPUT)
		return 0;
	/* A name that comes again must not cost the earlier recordings. */
	for (size_t i = 0; i < rounds; i++)
		confirmed += send_once(&request, data, size);
	FUZZ_CHECK(check_files(data, size, confirmed) >= confirmed);
	fuzz_empty_folder();

	connect_pair(sockets, data, size);
	protocol_conclude(sockets[1], "a stranger", 0);
	close(sockets[0]);
	close(sockets[1]);
	return 0;
}

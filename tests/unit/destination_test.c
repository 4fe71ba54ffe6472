/* A new recording never costs the user a file. Each test runs in an empty directory. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>

#include "tests/unit/recordings.h"
#include "user/store/format.h"
#include "user/transport/destination.h"

static size_t count_files(bool remove_them)
{
	glob_t found = { 0 };
	size_t count;

	glob("{*,.[!.]*}", GLOB_BRACE, NULL, &found);
	count = found.gl_pathc;
	for (size_t i = 0; remove_them && i < count; i++)
		assert_int_equal(remove(found.gl_pathv[i]), 0);
	globfree(&found);
	return count;
}

static int enter_directory(void **state)
{
	*state = text_copy("/tmp/uktrace-test.XXXXXX");
	return !mkdtemp(*state) || chdir(*state) || unsetenv("SUDO_UID");
}

static int remove_directory(void **state)
{
	int status;

	count_files(true);
	status = rmdir(*state);
	free(*state);
	return status;
}

static void create_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

	assert_int_equal(file_write(fd, text, strlen(text)), 0);
	close(fd);
}

/* Recordings are told apart by the `size` bytes behind their header. */
static struct destination *prepare(const char *path, size_t size)
{
	struct destination *destination = NULL;
	byte_vec bytes = { 0 };

	assert_int_equal(destination_prepare(path, &destination), 0);
	file_header_put(&bytes);
	bytes_put_fixed(&bytes, 0, size);
	assert_int_equal(file_write(destination_fd(destination), bytes.items, bytes.count), 0);
	vec_free(&bytes);
	return destination;
}

static void record(const char *path, size_t size)
{
	struct destination *destination = prepare(path, size);

	assert_int_equal(destination_commit(destination), 0);
	destination_free(destination);
}

static void assert_recording(const char *path, size_t size)
{
	struct stat file;

	assert_int_equal(stat(path, &file), 0);
	assert_int_equal(file.st_size, FILE_HEADER_SIZE + size);
	assert_int_equal(file.st_mode & 0777, 0600);
}

static void assert_refused(const char *path, int code)
{
	struct destination *destination;

	assert_int_equal(destination_prepare(path, &destination), -code);
	assert_non_null(strstr(failure(), "-d"));
}

TEST(test_the_previous_recording_becomes_old)
{
	create_file("data", "");
	record("data", 1);
	assert_int_equal(count_files(false), 1);
	record("data", 2);
	record("data", 3);
	assert_recording("data", 3);
	assert_recording("data.old", 2);
	assert_int_equal(count_files(false), 2);
}

TEST(test_nothing_changes_without_a_commit)
{
	record("data", 1);
	destination_free(prepare("data", 2));
	assert_recording("data", 1);
	assert_int_equal(count_files(false), 1);
}

TEST(test_what_is_not_ours_is_refused)
{
	create_file("notes", "precious");
	record("data", 1);
	create_file("data.old", "precious");
	assert_false(mkdir("directory", 0700) || symlink("data", "link") || mkfifo("fifo", 0600));
	assert_refused("notes", EEXIST);
	assert_refused("data", EEXIST);
	assert_refused("directory", EISDIR);
	assert_refused("link", ELOOP);
	assert_refused("fifo", EINVAL);
	assert_refused("absent/data", ENOENT);
	assert_refused("absent/", EINVAL);
	assert_int_equal(count_files(false), 6);
}

TEST(test_a_file_that_appears_before_the_commit_is_kept)
{
	struct destination *destination = prepare("data", 1);
	char *text;

	create_file("data", "precious");
	assert_int_equal(destination_commit(destination), -EEXIST);
	destination_free(destination);
	text = file_text("data");
	assert_string_equal(text, "precious");
	free(text);
}

TEST(test_a_temporary_recording_has_no_name)
{
	struct destination *destination;
	uint32_t version;

	assert_int_equal(setenv("TMPDIR", *state, 1), 0);
	destination = prepare(NULL, 1);
	assert_int_equal(destination_commit(destination), 0);
	assert_int_equal(count_files(false), 0);
	assert_true(file_header_read(destination_fd(destination), &version));
	assert_int_equal(fcntl(destination_fd(destination), F_GETFD), FD_CLOEXEC);
	destination_free(destination);
}

TEST(test_only_root_gives_the_file_to_the_sudo_user)
{
	struct stat file;

	assert_false(setenv("SUDO_UID", "1234", 1) || setenv("SUDO_GID", "1234", 1));
	record("data", 1);
	assert_int_equal(stat("data", &file), 0);
	assert_int_equal(file.st_uid, geteuid() ?: 1234);
}

#define IN_DIRECTORY(test) cmocka_unit_test_setup_teardown(test, enter_directory, remove_directory)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_DIRECTORY(test_the_previous_recording_becomes_old),
		IN_DIRECTORY(test_nothing_changes_without_a_commit),
		IN_DIRECTORY(test_what_is_not_ours_is_refused),
		IN_DIRECTORY(test_a_file_that_appears_before_the_commit_is_kept),
		IN_DIRECTORY(test_a_temporary_recording_has_no_name),
		IN_DIRECTORY(test_only_root_gives_the_file_to_the_sudo_user),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

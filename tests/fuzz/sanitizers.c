/* Linked into the sanitized uktrace: options in the environment would reach traced programs. */
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>

/* No test expects this status. A traced program inherits the limit on core files. */
const char *__asan_default_options(void)
{
	return "exitcode=86:disable_coredump=0:print_suppressions=0";
}

/* The interpreter does not free everything when it ends. */
const char *__lsan_default_suppressions(void)
{
	return "leak:libpython";
}

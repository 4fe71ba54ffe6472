/*
 * Keeps a statically linked uktrace from loading the host's libraries. They would bring the host's
 * C library with them, which works only if it is the very one that uktrace was linked with.
 */
#include <uktrace_config.h>

#if STATIC_BUILD

#include <dlfcn.h>
#include <nss.h>
#include <stddef.h>

/* The linker sends every call here, libdw's for debuginfod too. The vDSO is loaded already. */
void *refuse_library(const char *name, int flags) __asm__("__wrap_dlopen");
void *real_dlopen(const char *name, int flags) __asm__("__real_dlopen");

void *refuse_library(const char *name, int flags)
{
	return real_dlopen(name, flags | RTLD_NOLOAD);
}

/* These sources of names are built in; the others that nsswitch.conf may list are libraries. */
__attribute__((constructor)) static void choose_name_services(void)
{
	__nss_configure_lookup("hosts", "files dns");
	__nss_configure_lookup("services", "files");
}

#endif

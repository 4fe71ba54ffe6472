#include "user/record/host/facts.h"

#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "user/base/clock.h"
#include "user/base/file.h"
#include "user/base/version.h"

#define GIGABYTE (1024.0 * 1024 * 1024)
#define LOAD_UNIT ((double)(1 << SI_LOAD_SHIFT))

/* Notes the rest of a file's line that begins with `label`, if there is one. */
static void note_field(struct catalog *catalog, const char *name, const char *path,
		       const char *label)
{
	char *text = file_text("%s", path);
	const char *value = file_text_field(text, label);

	if (value) {
		value += strspn(value, ": ");
		catalog_add_fact(catalog, name, "%.*s", (int)strcspn(value, "\n"), value);
	}
	free(text);
}

static void note_date(struct catalog *catalog)
{
	time_t now = time(NULL);
	struct tm local;
	char date[64];

	catalog_add_number(catalog, PROPERTY_DATE, now);
	if (!localtime_r(&now, &local))
		return;
	if (strftime(date, sizeof(date), "%a %b %e %T %Y", &local))
		catalog_add_fact(catalog, "recorded on", "%s", date);
	if (strftime(date, sizeof(date), "%z", &local))
		catalog_add_fact(catalog, "time zone", "%s", date);
}

static void note_host(struct catalog *catalog)
{
	struct sysinfo system;
	struct utsname names;

	note_field(catalog, "cpu info", "/proc/cpuinfo", "model name");
	note_field(catalog, "distro", "/etc/os-release", "PRETTY_NAME=");
	catalog_add_fact(catalog, "number of cpus", "%d / %d (online / possible)", get_nprocs(),
			 get_nprocs_conf());
	if (!sysinfo(&system)) {
		catalog_add_fact(catalog, "memory info", "%.1f / %.1f GB (free / total)",
				 (double)system.freeram * system.mem_unit / GIGABYTE,
				 (double)system.totalram * system.mem_unit / GIGABYTE);
		catalog_add_fact(catalog, "system load", "%.2f / %.2f / %.2f (1 / 5 / 15 min)",
				 (double)system.loads[0] / LOAD_UNIT,
				 (double)system.loads[1] / LOAD_UNIT,
				 (double)system.loads[2] / LOAD_UNIT);
	}
	if (!uname(&names)) {
		catalog_add_fact(catalog, "kernel version", "%s %s", names.sysname, names.release);
		catalog_add_fact(catalog, "hostname", "%s", names.nodename);
	}
}

void facts_note_start(struct catalog *catalog, const char *command_line, const char *program,
		      const char *build_id)
{
	catalog_add_fact(catalog, "program version", "%s", UKTRACE_VERSION);
	note_date(catalog);
	catalog_add_fact(catalog, "cmdline", "%s", command_line);
	note_host(catalog);
	catalog_add_fact(catalog, "exe image", "%s", program);
	if (build_id && *build_id)
		catalog_add_fact(catalog, "build id", "%s", build_id);
}

void facts_note_elapsed(struct catalog *catalog, uint64_t elapsed)
{
	catalog_add_number(catalog, PROPERTY_ELAPSED, elapsed);
	catalog_add_fact(catalog, "elapsed time", "%llu.%09llu sec", elapsed / SECOND,
			 elapsed % SECOND);
}

void facts_note_end(struct catalog *catalog, int wait_status, const struct rusage *usage,
		    long copied, uint64_t elapsed)
{
	if (WIFSIGNALED(wait_status))
		catalog_add_fact(catalog, "exit status", "terminated by signal: %d (%s)",
				 WTERMSIG(wait_status), strsignal(WTERMSIG(wait_status)));
	else
		catalog_add_fact(catalog, "exit status", "exited with code: %d",
				 WEXITSTATUS(wait_status));
	facts_note_elapsed(catalog, elapsed);
	catalog_add_fact(catalog, "cpu time", "%ld.%03ld / %ld.%03ld sec (sys / user)",
			 usage->ru_stime.tv_sec, usage->ru_stime.tv_usec / 1000,
			 usage->ru_utime.tv_sec, usage->ru_utime.tv_usec / 1000);
	catalog_add_fact(catalog, "context switch", "%ld / %ld (voluntary / involuntary)",
			 usage->ru_nvcsw, usage->ru_nivcsw);
	catalog_add_fact(catalog, "max rss", "%ld KB%s", usage->ru_maxrss,
			 usage->ru_maxrss > copied ? "" : " or less");
	catalog_add_fact(catalog, "page fault", "%ld / %ld (major / minor)", usage->ru_majflt,
			 usage->ru_minflt);
	catalog_add_fact(catalog, "disk iops", "%ld / %ld (read / write)", usage->ru_inblock,
			 usage->ru_oublock);
}

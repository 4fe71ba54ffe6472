#include "user/record/host/bpf/kernel_access.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/record/host/bpf/links.h"
#include "user/record/host/seccomp.h"

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"
#define INITIAL_USER_NAMESPACE 0xEFFFFFFDU /* its inode's number */

static int uprobe_status;
static char uprobe_failure[512];

static bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[2];

	if (syscall(SYS_capget, &header, sets))
		return true; /* loading will tell */
	return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

bool kernel_is_privileged(void)
{
	return has_capability(CAP_SYS_ADMIN) ||
	       (has_capability(CAP_BPF) && has_capability(CAP_PERFMON));
}

static bool is_in_user_namespace(void)
{
	struct stat own;

	return !stat("/proc/self/ns/user", &own) && own.st_ino != INITIAL_USER_NAMESPACE;
}

static int explain_refusal(int code)
{
	if (is_in_user_namespace())
		return fail(EPERM, "cannot load BPF programs: CAP_BPF counts for nothing in a user "
				   "namespace; run uktrace with sudo, outside it");
	if (code == EINVAL)
		return fail(code, "this kernel runs no BPF programs on probes; "
				  "use one with CONFIG_BPF_EVENTS and CONFIG_UPROBE_EVENTS");
	return fail(code,
		    "bpf() is refused (%s); allow it in any seccomp filter or security module, "
		    "and use a kernel with CONFIG_BPF_SYSCALL",
		    strerror(code));
}

int kernel_check_bpf(void)
{
	int status;

	if (!kernel_is_privileged())
		return fail(EPERM, "cannot load BPF programs: that needs " UPROBE_CAPABILITIES
				   "; run uktrace with sudo");
	status = seccomp_kills_for_bpf() ? -EPERM : links_try_program();
	if (status)
		return explain_refusal(-status);
	if (access(KERNEL_TYPES, R_OK))
		return fail(ENOENT, "this kernel has no BTF (" KERNEL_TYPES " is missing); "
				    "use one built with CONFIG_DEBUG_INFO_BTF, with sysfs mounted");
	return 0;
}

int kernel_check_uprobes(void)
{
	return uprobe_status ? fail(-uprobe_status, "%s", uprobe_failure) : kernel_check_bpf();
}

void kernel_note_uprobe_failure(int status)
{
	uprobe_status = status;
	snprintf(uprobe_failure, sizeof(uprobe_failure), "%s", failure());
}

/* Since the fix for CVE-2025-38466, a uprobe's perf event needs CAP_SYS_ADMIN; a link does not. */
const char *kernel_explain_link_failure(int status)
{
	if (status == -EACCES && links_are_single() && !has_capability(CAP_SYS_ADMIN))
		return "this kernel has no uprobe_multi links, and its single uprobes need "
		       "CAP_SYS_ADMIN; run uktrace with sudo";
	if (status == -EACCES || status == -EPERM)
		return "it is not permitted; allow bpf() and perf_event_open() in any seccomp "
		       "filter or security module";
	if (status == -ENODEV)
		return "this kernel has no uprobes; use one with CONFIG_UPROBE_EVENTS, with sysfs "
		       "mounted";
	return strerror(-status);
}

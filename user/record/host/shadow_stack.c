#include "user/record/host/shadow_stack.h"

#include "arch/traits.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/record/host/proc.h"

#define TUNABLES "GLIBC_TUNABLES"

/* mov $ARCH_SHSTK_ENABLE, %edi or %esi: the argument for arch_prctl, or for syscall(). */
static const char enabling[][5] = { { '\xbf', 0x01, 0x50 }, { '\xbe', 0x01, 0x50 } };

static bool is_supported(void)
{
	static int supported = -1;

	if (supported < 0) {
		char *processors = file_text("/proc/cpuinfo");

		supported = processors &&
			    (strstr(processors, " user_shstk") || strstr(processors, " gcs"));
		free(processors);
	}
	return supported;
}

static bool tunables_ask(const char *tunables)
{
	return tunables && (strcasestr(tunables, "shstk") || strstr(tunables, "aarch64_gcs"));
}

static bool environment_asks(uint64_t id)
{
	byte_vec bytes = proc_words((pid_t)id, "environ");
	bool asks = false;

	for (size_t at = 0; at < bytes.count; at += strlen((char *)bytes.items + at) + 1)
		asks |= text_starts_with((char *)bytes.items + at, TUNABLES "=") &&
			tunables_ask((char *)bytes.items + at);
	vec_free(&bytes);
	return asks;
}

static bool is_on(uint64_t id)
{
	char *features = proc_status((pid_t)id, "x86_Thread_features:");
	bool on = features && text_starts_with(features, "shstk");

	free(features);
	return on;
}

bool shadow_stack_in_process(uint64_t id)
{
	return is_supported() && (!id || is_on(id) || environment_asks(id));
}

static bool enables_itself(const struct module *program)
{
	vec_each(segment, &program->segments)
		for (size_t i = 0; segment->executable && i < ARRAY_SIZE(enabling); i++)
			if (memmem(program->image + segment->offset, segment->size, enabling[i],
				   sizeof(enabling[i])))
				return true;
	return false;
}

bool shadow_stack_in_program(const struct module *program)
{
	return is_supported() && (tunables_ask(getenv(TUNABLES)) || enables_itself(program));
}

/*
 * Before Linux 7.2, a probed call on x86-64 does not leave its return address on the shadow stack,
 * and the return kills the program. Some stable kernels have the fix, but do not tell.
 */
static bool kernel_breaks_calls(void)
{
	char *release = file_text("/proc/sys/kernel/osrelease");
	bool breaks = !HAS_LINK_REGISTER && (!release || strverscmp(release, "7.2") < 0);

	free(release);
	return breaks;
}

void shadow_stack_protect(struct module *module)
{
	module->has_shadow_stack = true;
	module->refuses_call_probes = kernel_breaks_calls();
}

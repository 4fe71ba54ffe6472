#include "user/base/version.h"

#include <uktrace_config.h>

#define SIGN_0 " -"
#define SIGN_1 " +"
#define PASTE_SIGN(value) SIGN_##value
#define SIGN(value) PASTE_SIGN(value)

/* clang-format off */
const char version_description[] = "uktrace " UKTRACE_VERSION "\n"
	"features:" SIGN(WITH_PYTHON) "python" PYTHON_VERSION SIGN(WITH_LUAJIT) "luajit"
	SIGN(WITH_NCURSES) "ncurses" SIGN(STATIC_BUILD) "static\n";
/* clang-format on */

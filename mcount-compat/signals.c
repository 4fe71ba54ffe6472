/* Catches the signals that --signal names, until the program sets handlers of its own. */
#include "mcount-compat/runtime.h"

#define SA_SIGINFO 4
#define SA_RESTORER 0x04000000
#define SA_RESTART 0x10000000

static void on_signal(int signal)
{
	records_put(HOOK_SIGNAL, signal, 0, NULL);
}

void signals_catch(uint64_t set)
{
	const struct {
		void (*handler)(int);
		uint64_t flags;
		void (*restorer)(void);
		uint64_t mask;
	} action = { on_signal, SA_SIGINFO | SA_RESTORER | SA_RESTART, runtime_signal_return, 0 };

	for (; set; set &= set - 1)
		SYSTEM(rt_sigaction, __builtin_ctzll(set) + 1, &action, 0, sizeof(action.mask));
}

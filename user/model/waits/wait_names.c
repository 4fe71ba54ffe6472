#include "user/model/waits/wait_names.h"

#include "user/base/text.h"

bool names_lock(const char *name)
{
	return strcasestr(name, "lock") && !strcasestr(name, "block") && !strstr(name, "clock");
}

bool names_poll(const char *name)
{
	return text_is_any(name, "epoll_*", "poll", "ppoll", "select", "pselect6", "accept*",
			   "pause", "rt_sigsuspend", "rt_sigtimedwait", "io_uring_enter");
}

bool names_event_poll(const char *name)
{
	return text_is_any(name, "epoll_wait", "epoll_pwait*", "poll", "ppoll", "select",
			   "pselect");
}

bool names_join(const char *name)
{
	return text_is_any(name, "wait4", "waitid", "waitpid", "wait", "pthread_join",
			   "std::thread::join");
}

bool names_thread_join(const char *name)
{
	return text_is_any(name, "pthread_join", "pthread_clockjoin*", "std::thread::join");
}

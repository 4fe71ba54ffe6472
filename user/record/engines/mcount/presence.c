#include "user/record/engines/mcount/presence.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct robust_list_head head;
static struct robust_list entry;

void presence_show(uint32_t *word)
{
	head.list.next = &entry;
	head.futex_offset = (long)((uintptr_t)word - (uintptr_t)&entry);
	entry.next = &head.list;
	syscall(SYS_set_robust_list, &head, sizeof(head));
	*word = gettid();
}

void presence_end(uint32_t *word)
{
	__atomic_store_n(word, 0, __ATOMIC_RELEASE);
	head.list.next = &head.list;
}

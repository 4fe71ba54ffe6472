#include "user/record/engines/mcount/placeholders.h"

#include "user/record/tasks/lifecycle.h"

/* No real task has an id with this bit. */
#define PLACEHOLDER_ID (1U << 31)
/* A child that has written no record after this many later forks inherits no frames. */
#define MOST_SAVED_FORKS 4096
/* Nor does one that is forked while so many frames are saved for other children. */
#define MOST_SAVED_FRAMES (1 << 22)

static size_t count_frames(const struct task *task)
{
	size_t count = task->track.own_stack.frames.count + task->python.count;

	vec_each(fiber, &task->process->space.fibers)
		count += 1 + fiber->stack->frames.count;
	return count;
}

void placeholders_forget_fork(struct placeholders *all, uint64_t number)
{
	struct task *saved = table_remove(&all->forks, number);

	if (!saved)
		return;
	all->saved_frames -= count_frames(saved);
	tasks_remove(all->tasks, saved);
}

void placeholders_save_fork(struct placeholders *all, struct task *parent, uint64_t number,
			    bool same_stack)
{
	uint32_t id = PLACEHOLDER_ID | ++all->last_id;
	struct task *saved;

	placeholders_forget_fork(all, number - MOST_SAVED_FORKS);
	placeholders_forget_fork(all, number);
	if (all->forks.count > 2UL * MOST_SAVED_FORKS) /* the numbers are forged */
		placeholders_forget_fork(all, table_next(&all->forks, NULL)->key);
	saved = tasks_add(all->tasks, id, id, parent->visible_id);
	process_copy(saved->process, parent->process);
	if (same_stack && all->saved_frames < MOST_SAVED_FRAMES)
		lifecycle_inherit_frames(saved, parent);
	all->saved_frames += count_frames(saved);
	table_put(&all->forks, number, saved);
}

void placeholders_keep_process(struct placeholders *all, uint32_t process)
{
	if (!table_get(&all->processes, process))
		table_put(&all->processes, process,
			  tasks_add(all->tasks, PLACEHOLDER_ID | ++all->last_id, process,
				    (pid_t)process));
}

void placeholders_release_process(struct placeholders *all, uint32_t process)
{
	struct task *placeholder = table_remove(&all->processes, process);

	if (placeholder)
		tasks_remove(all->tasks, placeholder);
}

#include "user/model/waits/wait_sites.h"

#include <sys/param.h>

#include "user/base/hash_key.h"
#include "user/base/table.h"
#include "user/base/text.h"
#include "user/model/waits/followers.h"
#include "user/model/waits/frame_names.h"

#define FEW_VISITS 10
#define MOST_LOOPS 256
#define NOTABLE_WORK 8 /* samples */

/* A site that may be where its tasks wait for work. */
struct candidate {
	struct wait_site *site;
	bool is_established; /* by many visits, or several tasks */
	uint32_t distance; /* from the start of its task, and from being a typical wait for work */
	uint32_t loop; /* the innermost frame of nearly all else that its tasks did */
	uint64_t work; /* its tasks' samples in the loop's callee that leads to it */
	bool is_of_workers; /* other processes may be running the same loop */
	index_vec branches; /* the loop's callees that its tasks were seen in */
};

struct judge {
	struct wait_sites *sites;
	const struct stack_history *stacks;
	const struct stack_node *nodes;
	struct trace *trace;
	VEC(struct candidate) candidates;
	uint32_t *counts; /* by node; zero between uses */
	uint32_t *workers; /* by node: the process of a task that ran in it, or 0 */
	uint32_t *worker_tasks; /* by node: that task; NO_TASK if there are several */
};

static void visit(struct judge *judge, uint32_t task, const struct observation *observation)
{
	struct wait_sites *sites = judge->sites;
	uint32_t node = observation->node;
	struct wait_site *site;

	if (!sites->numbers[node]) {
		vec_push(&sites->sites, { node, .is_lock = stack_is_in_lock(judge->stacks, node) });
		sites->numbers[node] = sites->sites.count;
	}
	site = &sites->sites.items[sites->numbers[node] - 1];
	site->visits++;
	if (!site->tasks.count || *vec_last(&site->tasks) != task)
		vec_push(&site->tasks, task);
	if (!observation->is_wait)
		return;
	site->time += observation->weight;
	site->takes_clients |= observation->file_role == ROLE_LISTENER;
	site->client_visits += observation->file_role == ROLE_CLIENT &&
			       !text_is_any(observation->call ?: "", "write*", "send*");
	if (!site->longest || observation->weight > site->longest->weight) {
		site->longest = observation;
		site->longest_task = task;
	}
}

static void note_work(struct judge *judge, uint32_t task, uint32_t node)
{
	uint32_t process = judge->trace->catalog->tasks.items[task].process;

	for (; node != STACKS_ROOT; node = judge->nodes[node].parent) {
		bool is_shared = judge->workers[node] && judge->worker_tasks[node] != task;

		judge->worker_tasks[node] = is_shared ? NO_TASK : task;
		judge->workers[node] = process;
	}
}

static void gather(struct judge *judge, uint32_t task)
{
	vec_each(observation, &judge->stacks->tasks[task]) {
		if (observation->node == STACKS_ROOT)
			continue;
		if (observation->is_wait ||
		    (observation->in_kernel && stack_is_in_poll(judge->stacks, observation->node)))
			visit(judge, task, observation);
		else
			note_work(judge, task, observation->node);
	}
}

static const char *call_of(const struct wait_site *site)
{
	return site->longest ? site->longest->call ?: "" : "epoll_wait";
}

static bool is_sleep(const struct wait_site *site)
{
	return strstr(call_of(site), "nanosleep");
}

/* Whether it is a wait for input from one source, as a request may make too. */
static bool is_read(const struct wait_site *site)
{
	return !names_poll(call_of(site)) && !is_sleep(site) &&
	       !text_starts_with(call_of(site), "futex");
}

static bool fills_a_life(const struct judge *judge, const struct wait_site *site)
{
	const observation_vec *observations = &judge->stacks->tasks[site->longest_task];
	uint64_t time = 0;

	vec_each(observation, observations)
		time += observation->node == site->node ? observation->weight : 0;
	return time >= (vec_last(observations)->end - observations->items[0].time) / 2;
}

/* Whether other threads keep running through the function that sleeps here, or its caller. */
static bool is_in_shared_work(const struct judge *judge, const struct wait_site *site)
{
	uint32_t process = judge->trace->catalog->tasks.items[site->longest_task].process;
	uint32_t node = stack_own_frame(judge->stacks, site->node);

	for (int i = 0; i < 2 && judge->nodes[node].own_depth > 1; i++) {
		if (judge->workers[node] == process &&
		    judge->worker_tasks[node] != site->longest_task)
			return true;
		node = stack_own_frame(judge->stacks, judge->nodes[node].parent);
	}
	return false;
}

static bool may_be_idle(const struct judge *judge, const struct wait_site *site)
{
	if (site->is_lock || (site->longest && site->longest->is_uninterruptible))
		return false;
	if (site->visits > FEW_VISITS || site->takes_clients || !site->longest ||
	    names_join(call_of(site)))
		return true;
	if (site->longest->is_on_file && is_read(site))
		return false;
	if (site->tasks.count == 1 && !names_poll(call_of(site)) && is_in_shared_work(judge, site))
		return false;
	return names_poll(call_of(site)) || fills_a_life(judge, site) ||
	       (is_sleep(site) &&
		judge->nodes[stack_own_frame(judge->stacks, site->node)].own_depth <= 2 &&
		site->visits > 1);
}

/* Counts each other observation of the site's tasks at the frame where it parts from the site. */
static uint32_t find_loop(struct judge *judge, const struct wait_site *site)
{
	uint32_t loop = STACKS_ROOT;
	uint64_t others = 0, inside = 0;

	vec_each(task, &site->tasks) {
		vec_each(observation, &judge->stacks->tasks[*task]) {
			uint32_t common =
				stack_history_common(judge->stacks, observation->node, site->node);

			if (common != STACKS_ROOT && common != site->node) {
				judge->counts[common]++;
				others++;
			}
		}
	}
	for (uint32_t node = site->node; node != STACKS_ROOT; node = judge->nodes[node].parent) {
		inside += judge->counts[node];
		judge->counts[node] = 0;
		if (loop == STACKS_ROOT && inside * 10 >= others * 9)
			loop = node;
	}
	return loop;
}

static void survey_loop(struct judge *judge, struct candidate *candidate)
{
	const struct wait_site *site = candidate->site;
	uint32_t own_branch;

	candidate->loop = find_loop(judge, site);
	own_branch = stack_history_branch(judge->stacks, candidate->loop, site->node);
	vec_each(task, &site->tasks) {
		vec_each(observation, &judge->stacks->tasks[*task]) {
			uint32_t branch = stack_history_branch(judge->stacks, candidate->loop,
							       observation->node);

			if (branch == STACKS_ROOT)
				continue;
			candidate->work += branch == own_branch &&
					   observation->node != site->node && !observation->is_wait;
			if (!judge->counts[branch]++)
				vec_push(&candidate->branches, branch);
		}
	}
	vec_each(branch, &candidate->branches)
		judge->counts[*branch] = 0;
}

/* A poll or a condition variable is likelier to be a wait for work than a read, or a sleep. */
static void nominate(struct judge *judge, struct wait_site *site)
{
	uint32_t penalty = is_sleep(site) || names_join(call_of(site)) ? 5 : is_read(site) ? 3 : 0;

	vec_push(&judge->candidates,
		 { site, site->visits > FEW_VISITS || site->tasks.count > 1,
		   2 * judge->nodes[site->node].own_depth + penalty, site->node });
}

static bool share_a_task(const struct wait_site *a, const struct wait_site *b)
{
	for (size_t i = 0, j = 0; i < a->tasks.count && j < b->tasks.count;) {
		if (a->tasks.items[i] == b->tasks.items[j])
			return true;
		if (a->tasks.items[i] < b->tasks.items[j])
			i++;
		else
			j++;
	}
	return false;
}

static uint32_t process_of(const struct judge *judge, const struct wait_site *site)
{
	return judge->trace->catalog->tasks.items[site->tasks.items[0]].process;
}

/*
 * Children inherit the frames in which they were forked, and then run loops of their own. So a loop
 * stands for other processes only if it forks none, and no task waits nearer to it, as their parent
 * would.
 */
static bool is_loop_of_workers(const struct judge *judge, const struct candidate *idle)
{
	const struct catalog *catalog = judge->trace->catalog;
	uint32_t id = catalog->tasks.items[idle->site->tasks.items[0]].id;

	vec_each(task, &catalog->tasks)
		if (task->parent == id && task->id == task->process)
			return false;
	vec_each(other, &judge->candidates)
		if (other->distance < idle->distance &&
		    stack_history_branch(judge->stacks, idle->loop, other->site->node) !=
			    STACKS_ROOT &&
		    !share_a_task(other->site, idle->site))
			return false;
	return true;
}

/* An event loop calls its handlers from the function that polls, or from one just above. */
static bool is_in_handler(const struct judge *judge, const struct wait_site *poll,
			  const struct wait_site *site)
{
	uint32_t common = stack_history_common(judge->stacks, poll->node, site->node);
	uint32_t depth = judge->nodes[common].own_depth;

	return text_starts_with(call_of(poll), "epoll_") && !names_poll(call_of(site)) &&
	       depth > 1 && judge->nodes[poll->node].own_depth <= depth + 1 &&
	       judge->nodes[site->node].own_depth > depth;
}

/* Threads with one start routine run one loop, even if no sample has shown where. */
static bool is_read_of_pool(const struct judge *judge, const struct candidate *idle,
			    const struct wait_site *site)
{
	uint32_t common = stack_history_common(judge->stacks, idle->site->node, site->node);

	return idle->is_established && is_read(site) && judge->nodes[common].own_depth &&
	       process_of(judge, idle->site) == process_of(judge, site);
}

/* Whether a site lies inside the work of the loop that waits at `idle`. */
static bool is_in_loop(const struct judge *judge, const struct candidate *idle,
		       const struct wait_site *site)
{
	uint32_t branch = stack_history_branch(judge->stacks, idle->loop, site->node);

	if (share_a_task(idle->site, site) || is_in_handler(judge, idle->site, site) ||
	    is_read_of_pool(judge, idle, site))
		return true;
	if (branch == STACKS_ROOT || !judge->nodes[idle->loop].own_depth)
		return false;
	if (process_of(judge, idle->site) == process_of(judge, site))
		return true;
	vec_each(known, &idle->branches)
		if (*known == branch)
			return idle->is_of_workers;
	return idle->is_of_workers && idle->site->tasks.count > 1;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return compare_numbers(b->is_established, a->is_established) ?:
		       compare_numbers(a->distance, b->distance)     ?:
		       compare_numbers(b->site->time, a->site->time) ?:
		       compare_numbers(a->site->node, b->site->node);
}

/* A wait for work is seldom in the part of a loop that does the work. */
static bool is_better(const struct candidate *a, const struct candidate *b)
{
	if (a->is_established == b->is_established && a->loop == b->loop &&
	    MAX(a->work, b->work) > 4 * MIN(a->work, b->work) + NOTABLE_WORK)
		return a->work < b->work;
	return a < b;
}

static void choose_idle(struct judge *judge)
{
	size_t loops = MIN(judge->candidates.count, MOST_LOOPS);
	struct candidate *first = judge->candidates.items;

	vec_sort(&judge->candidates, compare_candidates);
	for (size_t i = 0; i < loops; i++) {
		survey_loop(judge, &first[i]);
		first[i].is_of_workers = is_loop_of_workers(judge, &first[i]);
	}
	vec_each(candidate, &judge->candidates) {
		bool is_idle = true;

		for (size_t i = 0; i < loops && is_idle; i++)
			is_idle = !is_better(&first[i], candidate) ||
				  (&first[i] < candidate && !first[i].site->is_idle) ||
				  !is_in_loop(judge, &first[i], candidate->site);
		candidate->site->is_idle = is_idle || candidate->site->takes_clients ||
					   candidate->site->client_visits > FEW_VISITS;
	}
}

/* A function may wait for work in two ways, such as with and without a timeout. */
static void add_variants(struct judge *judge)
{
	struct table idle_calls = { 0 };

	for (int pass = 0; pass < 2; pass++) {
		vec_each(site, &judge->sites->sites) {
			const char *call = call_of(site);
			uint64_t key = key_mix(text_hash(call, strlen(call)),
					       stack_caller_of_libc(judge->stacks, site->node));

			if (!pass && site->is_idle)
				table_put(&idle_calls, key, site);
			else if (pass && !site->is_lock && !is_read(site))
				site->is_idle |= table_get(&idle_calls, key) != NULL;
		}
	}
	table_clear(&idle_calls, NULL);
}

static void add_followers(struct judge *judge)
{
	size_t loops = MIN(judge->candidates.count, MOST_LOOPS);

	vec_each(site, &judge->sites->sites) {
		bool may_follow = site->is_lock || text_starts_with(call_of(site), "futex") ||
				  text_is_any(call_of(site), "sem*op", "flock", "fcntl");

		for (size_t i = 0; i < loops && may_follow && !site->is_idle; i++) {
			const struct wait_site *leader = judge->candidates.items[i].site;

			site->is_idle =
				leader->is_idle && followers_wait_at(judge->stacks, site, leader);
		}
	}
}

/*
 * If a task waits for a lock to the end, no wake-up shows the holder. A lone wait that shares more
 * of its frames than any other does is in the same kind of request, and so no idling.
 */
static void find_holder(struct judge *judge, const struct wait_site *lock)
{
	struct wait_site *nearest = NULL;
	uint32_t most = 0;

	vec_each(site, &judge->sites->sites) {
		uint32_t shared =
			judge->nodes[stack_history_common(judge->stacks, site->node, lock->node)]
				.own_depth;

		if (site->is_lock || shared < most)
			continue;
		nearest = shared > most ? site : NULL;
		most = shared;
	}
	if (nearest && most > 2 && nearest->tasks.count == 1 && nearest->visits <= 2)
		nearest->is_idle = false;
}

static void find_holders(struct judge *judge)
{
	size_t locks = 0;

	vec_each(site, &judge->sites->sites)
		if (site->is_lock && !site->is_idle && site->longest && site->longest->is_partial &&
		    !site->longest->waker && locks++ < MOST_LOOPS && fills_a_life(judge, site))
			find_holder(judge, site);
}

/* A wait that set off the snapshot may well fill most of it, and is no idling for that. */
static void heed_slow_call(struct judge *judge, const struct catalog_property *call)
{
	const struct catalog *catalog = judge->trace->catalog;

	for (uint32_t task = 0; task < catalog->tasks.count; task++) {
		if (catalog->tasks.items[task].id != call->end)
			continue;
		vec_each(seen, &judge->stacks->tasks[task]) {
			uint32_t number = judge->sites->numbers[seen->node];

			if (number && seen->is_wait && seen->time <= call->number &&
			    call->number <= seen->end &&
			    judge->sites->sites.items[number - 1].visits <= FEW_VISITS)
				judge->sites->sites.items[number - 1].is_idle = false;
		}
	}
}

static void mark_loops(struct judge *judge)
{
	struct wait_sites *sites = judge->sites;

	vec_each(site, &sites->sites)
		for (uint32_t node = site->node; site->is_idle && node != STACKS_ROOT;
		     node = judge->nodes[node].parent)
			sites->loop_nodes[node] = true;
	for (uint32_t node = STACKS_ROOT + 1; node < judge->stacks->nodes.count; node++) {
		uint32_t name =
			function_names_get(&judge->trace->names, judge->nodes[node].function)
				->first;

		sites->loop_functions[name] |=
			sites->loop_nodes[node] || stack_is_start_routine(judge->stacks, node);
	}
}

void wait_sites_find(struct wait_sites *sites, const struct stack_history *stacks)
{
	struct trace *trace = stacks->trace;
	size_t nodes = stacks->nodes.count;
	struct judge judge = { sites,
			       stacks,
			       stacks->nodes.items,
			       trace,
			       .counts = allocate_array(uint32_t, nodes),
			       .workers = allocate_array(uint32_t, nodes),
			       .worker_tasks = allocate_array(uint32_t, nodes) };

	*sites = (struct wait_sites){ stacks, .numbers = allocate_array(uint32_t, nodes),
				      .loop_nodes = allocate_array(bool, nodes),
				      .loop_functions = allocate_array(
					      bool, trace->catalog->functions.count) };
	for (uint32_t task = 0; task < trace->catalog->tasks.count; task++)
		gather(&judge, task);
	vec_each(site, &sites->sites) {
		if (stack_is_of_runtime(stacks, site->node) || stack_is_in_join(stacks, site->node))
			site->is_idle = true;
		else if (may_be_idle(&judge, site))
			nominate(&judge, site);
	}
	choose_idle(&judge);
	add_variants(&judge);
	add_followers(&judge);
	find_holders(&judge);
	vec_each(property, &trace->catalog->properties)
		if (property->kind == PROPERTY_SLOW_CALL)
			heed_slow_call(&judge, property);
	mark_loops(&judge);
	vec_each(candidate, &judge.candidates)
		vec_free(&candidate->branches);
	vec_free(&judge.candidates);
	free(judge.counts);
	free(judge.workers);
	free(judge.worker_tasks);
}

void wait_sites_free(struct wait_sites *sites)
{
	vec_each(site, &sites->sites)
		vec_free(&site->tasks);
	vec_free(&sites->sites);
	free(sites->numbers);
	free(sites->loop_nodes);
	free(sites->loop_functions);
}

const struct wait_site *wait_sites_get(const struct wait_sites *sites,
				       const struct observation *observation)
{
	uint32_t number = sites->numbers[observation->node];

	return number && (observation->is_wait || observation->in_kernel) ?
		       &sites->sites.items[number - 1] :
		       NULL;
}

bool wait_sites_has_loop(const struct wait_sites *sites, uint32_t function)
{
	return sites
		->loop_functions[function_names_get(&sites->stacks->trace->names, function)->first];
}

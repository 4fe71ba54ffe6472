#include "user/record/engines/bpf/outline.h"

#include <sys/param.h>
#include <sys/resource.h>

#include "user/base/clock.h"
#include "user/base/progress.h"
#include "user/base/text.h"
#include "user/plan/analysis/known_functions.h"
#include "user/record/host/async_close.h"

#define CHOICE_PERIOD (250 * MILLISECOND)
#define HALF_LIFE (2 * SECOND) /* of what the samples have shown */
#define WINDOW_PAUSE SECOND
#define DRAIN_PERIOD (10 * MILLISECOND)

/* With more new processes a second than this, their links would cost more than all hits. */
#define MOST_FORKS 16

#define MOST_PROBED 32
#define MOST_AT_ONCE 8
#define MOST_LINKS_AT_ONCE 64 /* a function takes one in each process */

/* A function is worth probes if it is in so many stacks, and in this share of all. */
#define LEAST_STACKS 3
#define LEAST_SHARE 0.02

/* So many stacks to a call show that calls are long, and so that there are few. */
#define LONG_CALL 3

/* How often a function was seen of late. */
struct presence {
	float stacks;
	float starts; /* those in which it was a new call. A main loop has none. */
	uint32_t caller, depth; /* in the last of them */
	uint64_t last_stack;
};

struct outlined {
	struct binary *binary;
	struct outline_plan plan;
	struct table presences; /* by function */
	float stacks;
	uint64_t stack_number;
	index_vec chosen; /* whether their probes are on or off */
	bool has_pinned, watches_jumps;
};

struct choice {
	uint32_t function;
	const struct presence *presence;
};

typedef VEC(struct choice) choice_vec;

static struct prober *prober_for(const struct outline *outline)
{
	return outline->budget->shedding.prober;
}

static struct outlined *outlined_of(struct outline *outline, struct binary *binary)
{
	vec_each(program, &outline->programs)
		if ((*program)->binary == binary)
			return *program;
	vec_push(&outline->programs,
		 duplicate(&(struct outlined){ binary }, sizeof(struct outlined)));
	return *vec_last(&outline->programs);
}

/* With -F, only what lies inside its functions would be kept. */
static void count_frames(struct outlined *program, const struct stack_namer *namer, bool is_shown)
{
	const struct binary *binary = program->binary;
	uint32_t caller = NO_FUNCTION, kept = namer->sample.kept;

	program->stacks++;
	program->stack_number++;
	for (uint32_t depth = 0; depth < namer->frames.count; depth++) {
		const struct stack_frame *frame = vec_last(&namer->frames) - depth;
		uint32_t function =
			frame->module == binary->module ?
				module_function_at(frame->module, stack_frame_place(frame)) :
				NO_FUNCTION;
		struct presence *presence;

		if (function == NO_FUNCTION)
			continue;
		is_shown |= binary->plan && binary->plan->functions[function].named;
		presence = is_shown ?
				   table_obtain(&program->presences, function, sizeof(*presence)) :
				   NULL;
		if (!presence || presence->last_stack == program->stack_number)
			continue;
		*presence = (struct presence){ presence->stacks + 1,
					       presence->starts + (float)(kept && depth >= kept),
					       caller, depth, program->stack_number };
		caller = function;
	}
}

void outline_count(struct outline *outline, const struct process *process,
		   const struct stack_namer *namer)
{
	vec_each(mapping, &process->space.mappings) {
		if (!mapping->binary || !probed_binary(mapping->binary)->is_outlined)
			continue;
		count_frames(outlined_of(outline, mapping->binary), namer,
			     !process->binaries->selection->filter->only.count);
		return;
	}
}

struct drainer {
	struct outline *outline;
	uint64_t due;
};

/* A record may have another file read, which reports progress too. */
static void drain(void *context, uint64_t amount __attribute__((unused)))
{
	struct drainer *drainer = context;

	if (clock_now() < drainer->due)
		return;
	drainer->due = UINT64_MAX;
	bpf_session_drain(prober_for(drainer->outline)->bpf);
	budget_review_events(drainer->outline->budget, clock_now());
	drainer->due = clock_now() + DRAIN_PERIOD;
}

/* Reading a large program takes seconds, in which samples go on and the service comes first. */
static struct plan *build_plan(struct outline *outline, struct outlined *program)
{
	struct prober *prober = prober_for(outline);
	struct drainer drainer = { outline };
	int priority = getpriority(PRIO_PROCESS, 0);
	struct plan *plan;

	setpriority(PRIO_PROCESS, 0, MAX(priority, 0));
	if (prober->tasks->started)
		progress_watch((struct progress_watcher){ drain, &drainer });
	else
		progress_begin("reading", program->binary->module->name,
			       program->binary->module->own_count);
	plan = outline_plan_begin(&program->plan, program->binary->module,
				  prober->tasks->binaries->selection);
	progress_watch((struct progress_watcher){ 0 });
	setpriority(PRIO_PROCESS, 0, priority);
	return plan;
}

/* Takes out the probes of a plan for all functions. No frame of that plan counts as open again. */
static void end_whole_plan(struct outline *outline, struct binary *binary, struct plan *next)
{
	struct prober *prober = prober_for(outline);
	probed_function_vec *paused = &outline->budget->windows.named;

	for (size_t i = paused->count; i--;)
		if (paused->items[i].binary == binary)
			vec_remove(paused, &paused->items[i]);
	for (uint32_t i = 0; i < binary->module->functions.count; i++)
		next->functions[i].pauses = binary->plan->functions[i].pauses + 1;
	vec_each(group, &probed_binary(binary)->groups)
		vec_each(number, group)
			probes_get(&prober->probes, *number)->off =
				probes_get(&prober->probes, *number)->refused = true;
	groups_free(&probed_binary(binary)->groups);
	async_close_defer();
	table_each(slot, &prober->tasks->processes)
		if (process_attachment(slot->value, binary))
			attachment_prune(process_attachment(slot->value, binary));
	async_close_resume();
	plan_free(binary->plan);
}

static void begin_plan(struct outline *outline, struct outlined *program)
{
	struct plan *plan = build_plan(outline, program);
	struct prober *prober = prober_for(outline);
	struct binaries *binaries = prober->tasks->binaries;
	struct binary *binary = program->binary;
	bool had_plan = binary->plan;

	if (had_plan)
		end_whole_plan(outline, binary, plan);
	binary->plan = plan;
	probed_binary(binary)->admitted = SIZE_MAX;
	prober->probes.late_results |= plan->pointer_results;
	if (!had_plan)
		binaries_add_to_catalog(binaries, binary);
	catalog_add_property(binaries->catalog,
			     (struct catalog_property){ PROPERTY_OUTLINE,
							had_plan ? clock_now() : 0,
							binary->catalog_module });
	capture_plan(binaries->capture, binary);
	table_each(slot, &prober->tasks->processes)
		prober_see_plan(slot->value, binary, !had_plan);
	table_each(slot, &prober->tasks->by_id)
		task_input(slot->value, INPUT_PROBES_REMOVED);
}

/* Plans a function, with its probes off. */
static bool add_function(struct outline *outline, struct outlined *program, uint32_t function)
{
	site_vec sites = { 0 };

	if (!outline_plan_add(&program->plan, function, &sites))
		return false;
	probes_add_group(&prober_for(outline)->probes, program->binary, &sites);
	vec_push(&program->chosen, function);
	vec_free(&sites);
	return true;
}

/* The probes on long jumps must be in before any frame opens. */
static void open_windows(struct outline *outline, struct outlined *program,
			 const probed_function_vec *functions)
{
	struct prober *prober = prober_for(outline);
	bool is_first = !program->watches_jumps;

	if (!functions->count)
		return;
	if (is_first)
		probes_watch_jumps(&prober->probes, program->binary,
				   &program->plan.planner.call_graph);
	program->watches_jumps = true;
	if (is_first || probed_binary(program->binary)->is_unarmed)
		prober_arm(prober, program->binary);
	budget_open_windows(outline->budget, functions);
}

static void pin(struct outline *outline, struct outlined *program)
{
	probed_function_vec pinned = { 0 };
	struct binary *binary = program->binary;

	begin_plan(outline, program);
	for (uint32_t i = 0; i < binary->module->own_count; i++) {
		const struct planned_function *function = &binary->plan->functions[i];

		if (program->plan.is_eligible[i] && (function->named || function->decides) &&
		    add_function(outline, program, i))
			vec_push(&pinned, { binary, i });
	}
	binaries_note_problems(prober_for(outline)->tasks->binaries, binary);
	program->has_pinned = pinned.count;
	open_windows(outline, program, &pinned);
	vec_free(&pinned);
}

void outline_pin(struct outline *outline)
{
	struct binaries *binaries = prober_for(outline)->tasks->binaries;
	bool has_names = selection_has_patterns(binaries->selection);

	for (size_t i = 0; i < binaries->all.count; i++) {
		struct binary *binary = binaries->all.items[i];

		prober_for(outline)->tasks->has_outline |= probed_binary(binary)->is_outlined;
		if (probed_binary(binary)->is_outlined &&
		    (binary->plan ? !binary->plan->is_outline : has_names))
			pin(outline, outlined_of(outline, binary));
	}
}

static bool has_long_calls(const struct presence *presence)
{
	return presence->stacks >= LONG_CALL * presence->starts;
}

/* What a hot function calls is hotter still, unless its calls are long. */
static bool is_below_hot(const struct outlined *program, const struct presence *presence)
{
	while (presence && presence->caller != NO_FUNCTION) {
		const struct presence *caller = table_get(&program->presences, presence->caller);

		if (program->binary->plan->functions[presence->caller].is_paused)
			return true;
		presence = caller && caller->depth < presence->depth ? caller : NULL;
	}
	return false;
}

static bool holds_time(const struct outlined *program, const struct presence *presence)
{
	return presence && presence->starts >= 0.5F &&
	       presence->stacks >= MAX(LEAST_STACKS, LEAST_SHARE * program->stacks);
}

static bool is_named(const struct outlined *program, uint32_t function)
{
	return !(program->binary->module->functions.items[function].flags & FUNCTION_UNNAMED);
}

static int compare_choices(const void *left, const void *right)
{
	const struct choice *a = left, *b = right;

	return compare_numbers(a->presence->depth, b->presence->depth)		 ?:
		       compare_numbers(b->presence->stacks, a->presence->stacks) ?:
		       compare_numbers(a->function, b->function);
}

/* The outermost first. Those without a name count only if no function has one. */
static choice_vec list_choices(const struct outlined *program)
{
	choice_vec choices = { 0 };
	bool has_names = false;

	table_each(slot, &program->presences) {
		if (!holds_time(program, slot->value))
			continue;
		has_names |= is_named(program, slot->key);
		vec_push(&choices, { slot->key, slot->value });
	}
	for (size_t i = choices.count; i-- && has_names;)
		if (!is_named(program, choices.items[i].function))
			vec_remove(&choices, &choices.items[i]);
	vec_sort(&choices, compare_choices);
	return choices;
}

/* Takes out what no option names: all of it, or what the load has left. Returns how much stays. */
static size_t retire(struct outline *outline, struct outlined *program, bool all)
{
	size_t kept = 0, closed = 0;

	vec_each(index, &program->chosen) {
		const struct planned_function *function = &program->binary->plan->functions[*index];

		if (function->dropped)
			continue;
		if (function->named || function->decides ||
		    (!all && table_get(&program->presences, *index))) {
			kept++;
			continue;
		}
		windows_close(&outline->budget->windows,
			      (struct probed_function){ program->binary, *index }, clock_now());
		closed++;
	}
	if (closed)
		probe_shedding_apply(&outline->budget->shedding, NULL);
	return kept;
}

/* A function that is seldom called costs nothing, so it stays until its room is needed. */
static size_t make_room(struct outline *outline, struct outlined *program)
{
	size_t count = 0;

	vec_each(function, &program->chosen)
		count += !program->binary->plan->functions[*function].dropped;
	if (count + MOST_AT_ONCE > MOST_PROBED)
		count = retire(outline, program, false);
	return count < MOST_PROBED ? MIN(MOST_PROBED - count, MOST_AT_ONCE) : 0;
}

/* No sample tells a thousand short calls from a million, so such a function has to be tried. */
static bool is_worth_a_trial(const struct outlined *program, const struct choice *choice)
{
	return program->plan.is_eligible[choice->function] &&
	       (has_long_calls(choice->presence) ||
		(!links_are_single() && !is_below_hot(program, choice->presence)));
}

/* New functions go first. Those that have proved hot get a window from time to time. */
static void choose(struct outline *outline, struct outlined *program, const choice_vec *choices)
{
	struct budget *budget = outline->budget;
	size_t most = MAX(MOST_LINKS_AT_ONCE / prober_for(outline)->tasks->processes.count, 1);
	size_t room = make_room(outline, program);
	bool reopens = !links_are_single() && !budget->windows.named.count &&
		       windows_may_open(&budget->windows, WINDOW_PAUSE);
	probed_function_vec opened = { 0 };

	room = MIN(room, most);
	vec_each(choice, choices)
		if (opened.count < room && is_worth_a_trial(program, choice) &&
		    add_function(outline, program, choice->function))
			vec_push(&opened, { program->binary, choice->function });
	reopens &= !opened.count;
	vec_each(choice, choices) {
		const struct planned_function *function =
			&program->binary->plan->functions[choice->function];

		if (reopens && opened.count < room && function->is_paused && !function->named)
			vec_push(&opened, { program->binary, choice->function });
	}
	open_windows(outline, program, &opened);
	vec_free(&opened);
}

static void age(struct outlined *program)
{
	index_vec faded = { 0 };

	program->stacks /= 2;
	table_each(slot, &program->presences) {
		struct presence *presence = slot->value;

		presence->starts /= 2;
		if ((presence->stacks /= 2) < 0.25F)
			vec_push(&faded, slot->key);
	}
	vec_each(function, &faded)
		free(table_remove(&program->presences, *function));
	vec_free(&faded);
}

static void revise(struct outline *outline, struct outlined *program)
{
	choice_vec choices = list_choices(program);

	if (choices.count && !program->binary->plan)
		begin_plan(outline, program);
	else if (choices.count && async_close_is_idle())
		choose(outline, program, &choices);
	vec_free(&choices);
}

static void empty(struct outline *outline, struct outlined *program)
{
	retire(outline, program, true);
	if (!program->has_pinned && !probed_binary(program->binary)->is_unarmed)
		prober_disarm(prober_for(outline), program->binary);
}

void outline_run(struct outline *outline)
{
	struct prober *prober = prober_for(outline);
	uint64_t now = clock_now();
	bool ages = now - outline->last_aging >= HALF_LIFE;

	if (ages)
		outline->last_aging = now;
	for (size_t i = 0; ages && i < outline->programs.count; i++)
		age(outline->programs.items[i]);
	outline->last_choice = outline->last_choice ?: now - CHOICE_PERIOD / 2;
	if (now - outline->last_choice < CHOICE_PERIOD || prober_any_leaderless(prober))
		return;
	if ((prober->forks - outline->forks) * SECOND > MOST_FORKS * (now - outline->last_choice)) {
		vec_each(program, &outline->programs)
			empty(outline, *program);
	} else if (budget_has_room(outline->budget)) {
		for (size_t i = 0; i < outline->programs.count && prober->tasks->processes.count;
		     i++)
			revise(outline, outline->programs.items[i]);
	} else {
		return;
	}
	outline->last_choice = now;
	outline->forks = prober->forks;
}

void outline_free(struct outline *outline)
{
	vec_each(program, &outline->programs) {
		outline_plan_end(&(*program)->plan);
		table_clear(&(*program)->presences, free);
		vec_free(&(*program)->chosen);
		free(*program);
	}
	vec_free(&outline->programs);
}

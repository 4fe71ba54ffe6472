/*
 * Makes up the records of the BPF ring. The programs are loaded once, for the sake of their maps,
 * but nothing is probed and the real ring is not read.
 */
#include <asm/unistd.h>
#include <sys/param.h>

#include "arch/unwinding.h"
#include "tests/fuzz/records/script.h"
#include "user/record/engines/bpf/bpf_engine.h"
#include "user/record/engines/bpf/prober.h"
#include "user/record/sources/usdt/usdt_arguments.h"
#include "user/record/tasks/lifecycle.h"

#define REGISTER_WORDS 34
#define KERNEL_CODE 0xffffffff81000000

/* tools/make/fuzz.mk has the linker put these in the place of the recorder's functions. */
int load_really(record_handler *, void *, const struct selection *, bool,
		struct bpf_session **) __asm__("__real_bpf_session_load");
int load_once(record_handler *, void *, const struct selection *, bool,
	      struct bpf_session **) __asm__("__wrap_bpf_session_load");
void keep_loaded(struct bpf_session *) __asm__("__wrap_bpf_session_unload");
int link_nothing(struct bpf_session *, const struct link_request *,
		 struct probe_link **) __asm__("__wrap_bpf_session_link");
int assume_costs(struct bpf_session *, struct probe_costs *) __asm__("__wrap_calibration_run");

static record_handler *handler;
static void *engine;

int load_once(record_handler *given, void *context, const struct selection *selection,
	      bool with_uprobes, struct bpf_session **result)
{
	static struct bpf_session *bpf;

	handler = given;
	engine = context;
	if (!bpf)
		FUZZ_CHECK(!load_really(given, context, selection, with_uprobes, &bpf));
	bpf_session_state(bpf)->awaited_snapshots = 0;
	*result = bpf;
	return 0;
}

void keep_loaded(struct bpf_session *bpf __attribute__((unused)))
{
}

int link_nothing(struct bpf_session *bpf __attribute__((unused)),
		 const struct link_request *request __attribute__((unused)),
		 struct probe_link **link)
{
	*link = NULL;
	return 0;
}

int assume_costs(struct bpf_session *bpf __attribute__((unused)), struct probe_costs *costs)
{
	*costs = (struct probe_costs){ { [PROBE_EMULATED] = 1000, [PROBE_STEPPED] = 5000 }, 1000 };
	return 0;
}

/* A copy of the exact size, so that AddressSanitizer sees a read past its end. */
static void send(const void *record, size_t size)
{
	struct record *copy = duplicate(record, size);

	handler(engine, copy, size);
	free(copy);
}

static void send_hit(struct script *script, struct record head)
{
	const struct probes *probes = script->recorder->binaries.state;
	uint32_t number = CALIBRATION_PROBE + 1 + script_choice(script, probes->all.count);
	const struct probe *probe = probes_get(probes, number);
	struct {
		struct record head;
		uint64_t sp, words[MAX_HIT_WORDS + 1];
	} hit = { head, script_stack_pointer(script) };
	size_t count = probe->site.words;

	if (probe->role >= ROLE_LOADER)
		return;
	hit.head.kind = number;
	for (size_t i = 0; i < MIN(count, 2); i++)
		hit.words[i] = script_word(script);
	if (count > 2)
		script_words(script, hit.words + 2, count - 2);
	if (probe->site.flags & (SITE_CONDITIONAL | SITE_POINTER))
		hit.words[count++] = script_word(script);
	send(&hit, sizeof(struct hit_record) + count * sizeof(*hit.words));
}

static void send_reading(struct script *script, struct record head)
{
	struct reading_record record = { head, script_stack_pointer(script) };

	record.results = script_choice(script, 2) ? scan_fixed(&script->input, 2) : 0;
	record.reading = (struct reading){ script_word(script), script_choice(script, 4) > 0,
					   script_choice(script, 2) };
	script_text(script, record.text, sizeof(record.text));
	for (uint32_t i = 1 + script_choice(script, MAX_READS); i; i--)
		send(&record, sizeof(record));
}

static void send_position(struct script *script, struct record head)
{
	struct position_record record = { head, script_word(script), script_stack_pointer(script) };

	script_words(script, record.words, POSITION_WORDS);
	if (head.kind == RECORD_SIGNAL) {
		record.signal = 1 + script_choice(script, 64);
		record.handler = script_word(script);
		record.handler_stack = script_stack_pointer(script);
		record.handler_stack_size = script_choice(script, 2) ? script_word(script) : 0;
	}
	send(&record, sizeof(record));
}

/* The two that matter most are found by how the recorder reads them. */
static void make_registers(struct script *script, __u64 *words)
{
	uint64_t ip = script_word(script), sp = script_stack_pointer(script);
	__u64 numbers[REGISTER_WORDS];
	struct registers places;

	for (size_t i = 0; i < REGISTER_WORDS; i++)
		numbers[i] = i;
	places = arch_registers_from_kernel(numbers);
	script_words(script, words, REGISTER_WORDS);
	words[places.values[UNWIND_IP]] = ip;
	words[places.values[UNWIND_STACK_POINTER]] = sp;
}

static void fill_stack(struct script *script, void *page)
{
	size_t first = script->sp % STACK_PAGE / sizeof(uint64_t);

	script_words(script, (uint64_t *)page + first, STACK_PAGE / sizeof(uint64_t) - first);
}

static void send_stack_copy(struct script *script, struct record head)
{
	struct {
		struct record head;
		__u64 purpose, page, words[STACK_PAGE / sizeof(__u64)];
	} record = { head, script_choice(script, STACK_PURPOSES) };

	make_registers(script, record.words);
	send(&record, sizeof(struct stack_record) + REGISTER_WORDS * sizeof(__u64));
	record.page = script->sp & -STACK_PAGE;
	fill_stack(script, record.words);
	if (record.page)
		send(&record, sizeof(record));
}

static uint32_t make_call_number(struct script *script)
{
	static const uint32_t common[] = { NO_CALL,	__NR_futex,	      __NR_read,
					   __NR_openat, __NR_restart_syscall, __NR_wait4 };
	uint32_t choice = script_choice(script, 16);

	if (choice < 12)
		return common[choice % ARRAY_SIZE(common)];
	return choice < 15 ? scan_fixed(&script->input, 2) % 512 : script_word(script);
}

static void send_snapshot(struct script *script, struct record head)
{
	struct snapshot_record *record = allocate(struct snapshot_record);

	record->head = head;
	make_registers(script, record->registers);
	record->is_away = script_choice(script, 2);
	record->state = script_choice(script, LEFT_HELD + 1);
	record->number = make_call_number(script);
	record->argument = script_word(script);
	record->address = script->sp & -STACK_PAGE;
	record->size = script_choice(script, 3) * STACK_PAGE;
	fill_stack(script, record->stack);
	handler(engine, &record->head, sizeof(*record));
	free(record);
}

static struct activity_record make_activity(struct script *script, struct record head)
{
	struct activity_record record = { head, head.task, make_call_number(script) };

	record.ip = script_word(script);
	record.sp = script_stack_pointer(script);
	return record;
}

static struct party_record make_party(struct script *script)
{
	struct party_record party = { script_choice(script, SEEN_IDLE + 1) };

	party.id = FIRST_TASK + script_choice(script, TASKS + 1);
	script_text(script, party.name, sizeof(party.name));
	return party;
}

static void send_file(struct script *script, struct record head)
{
	struct file_record record = { { head, head.task }, { script_word(script) } };

	record.file.kind = script_choice(script, FILE_UNIX + 1);
	record.file.role = script_choice(script, SOCKET_LISTENING + 1);
	record.file.length = script_choice(script, PATH_BYTES - 1);
	script_words(script, record.file.remote, 2);
	script_text(script, record.file.name, PATH_BYTES);
	send(&record, offsetof(struct file_record, file.name) + record.file.length);
}

static void send_short_waits(struct script *script, struct record head)
{
	struct short_waits_record record = { { head, head.task, NO_CALL } };

	script_words(script, &record.totals, offsetof(struct wait_totals, end) / sizeof(__u64));
	record.totals.end = head.time;
	send(&record, sizeof(record));
}

static void send_leaving(struct script *script, struct record head)
{
	struct leaving_record record = { make_activity(script, head), .stack = { KERNEL_CODE } };

	record.state = script_choice(script, LEFT_HELD + 1);
	record.argument = script_word(script);
	if (script_choice(script, 2))
		record.rival = make_party(script);
	else
		script_words(script, record.futex_words, 2);
	send(&record,
	     offsetof(struct leaving_record, stack) + script_choice(script, 2) * sizeof(__u64));
}

static void send_waking(struct script *script, struct record head)
{
	struct waking_record record = { { head, head.task }, make_party(script) };

	record.is_own_work = script_choice(script, 2);
	record.signals = script_word(script);
	send(&record, offsetof(struct waking_record, stack));
}

static void send_returning(struct script *script, struct record head)
{
	struct returning_record record = { { head, head.task }, make_party(script) };

	record.signals = script_word(script);
	record.has_none_ready = script_choice(script, 2);
	send(&record, sizeof(record));
}

static void send_kernel_frame(struct script *script, struct record head)
{
	struct call_record record = { { make_activity(script, head) } };

	record.frame.kind = script_choice(script, KERNEL_FRAME_KINDS);
	record.frame.value = script_word(script);
	if (head.kind == RECORD_KERNEL_ENTRY && record.frame.kind == FRAME_CALL) {
		for (size_t i = 0; i < CALL_ARGUMENTS; i++)
			record.arguments[i] = script_word(script);
		record.readable_strings = script_choice(script, 4);
		script_text(script, record.strings[0], PATH_BYTES);
		script_text(script, record.strings[1], PATH_BYTES);
	}
	send(&record, sizeof(record));
}

static void send_loss(struct script *script, struct record head)
{
	struct lost_record record = { head, { 1, script_stack_pointer(script) }, head.task };

	send(&record, sizeof(record));
}

static void send_change(struct script *script, struct record head)
{
	struct tasks *tasks = &script->recorder->tasks;
	const struct task *task = tasks_find(tasks, head.task);
	struct task_record record = {
		head,	   script_stack_pointer(script),	  CODE_ADDRESS,
		head.task, task ? task->process->id : FIRST_TASK, head.task
	};

	script_text(script, record.comm, COMM_SIZE);
	if (head.kind == RECORD_FORK) {
		record.visible_id = record.other = FIRST_TASK + script_choice(script, TASKS);
		record.same_stack = script_choice(script, 2);
		if (record.same_stack && !table_get(&tasks->processes, record.other))
			record.process = record.other;
	} else if (head.kind == RECORD_EXIT) {
		record.status = (int)(record.other = scan_fixed(&script->input, 2));
	}
	send(&record, sizeof(record));
}

/* Such a hit has a ring of its own, and only its description depends on the program's words. */
static void describe_usdt_hit(struct script *script)
{
	const struct module *module = script->recorder->program->module;
	struct usdt_site site = { .arguments = "8@%rax -8@%rax 1@%ah -4@%eax 8f@%rax 4f@%eax" };
	struct usdt_value values[USDT_ARGUMENTS] = { { script_word(script) } };
	struct usdt_arguments arguments;

	values[0].reading = script_choice(script, USDT_POINTER + 1);
	script_text(script, values[0].text, sizeof(values[0].text));
	for (size_t i = 1; i < USDT_ARGUMENTS; i++)
		values[i] = values[0];
	usdt_arguments_parse(module, &site, &arguments);
	free(usdt_arguments_describe(&arguments, values, module, script_word(script)));
}

static void play_record(struct script *script)
{
	static const struct {
		enum record_kind kind;
		void (*send)(struct script *script, struct record head);
	} senders[] = {
		{ RECORD_READING, send_reading },
		{ RECORD_READING, send_reading },
		{ RECORD_SIGNAL, send_position },
		{ RECORD_FAULT, send_position },
		{ RECORD_LEAVING, send_leaving },
		{ RECORD_WAKING, send_waking },
		{ RECORD_RETURNING, send_returning },
		{ RECORD_FILE, send_file },
		{ RECORD_SHORT_WAITS, send_short_waits },
		{ RECORD_STACK_COPY, send_stack_copy },
		{ RECORD_KERNEL_ENTRY, send_kernel_frame },
		{ RECORD_KERNEL_EXIT, send_kernel_frame },
		{ RECORD_SNAPSHOT, send_snapshot },
		{ RECORD_LOST, send_loss },
		{ RECORD_FORK, send_change },
		{ RECORD_EXEC, send_change },
		{ RECORD_RENAME, send_change },
		{ RECORD_EXIT, send_change },
	};
	uint32_t choice = script_choice(script, 2 * ARRAY_SIZE(senders) + 1);
	uint32_t which = script_choice(script, 4 * TASKS);
	struct record head = { 0, FIRST_TASK + (which < TASKS ? which : 0), script_time(script) };
	struct tasks *tasks = &script->recorder->tasks;

	script_load_program(script, tasks_find(tasks, head.task));
	if (choice < ARRAY_SIZE(senders)) {
		head.kind = senders[choice].kind;
		if (head.kind == RECORD_SNAPSHOT && tasks_find(tasks, head.task) &&
		    !track_top(&tasks_find(tasks, head.task)->track))
			prober_await_snapshot(tasks_find(tasks, head.task));
		senders[choice].send(script, head);
	} else if (choice == ARRAY_SIZE(senders)) {
		describe_usdt_hit(script);
	} else {
		send_hit(script, head);
	}
}

void play_ring_records(struct script *script)
{
	struct tasks *tasks = &script->recorder->tasks;
	void *created;

	FUZZ_CHECK(!bpf_engine.create(script->recorder, &created));
	tasks->started = true;
	while (script_goes_on(script)) {
		if (!tasks_find(tasks, FIRST_TASK))
			tasks_begin_events(tasks,
					   tasks_add(tasks, FIRST_TASK, FIRST_TASK, FIRST_TASK),
					   script->time, 0);
		play_record(script);
	}
	lifecycle_end_all(tasks);
	bpf_engine.destroy(created);
}

/* Runs a site's recipes. Each reading is a record of its own, just before the hit's. */
#pragma once

#include "bpf/stack_copies.bpf.h"

HASH_MAP(recipes, struct recipe_key, struct site_recipe,
	 1); /* raised if any values are asked for */

struct recipe_run {
	struct pt_regs *regs;
	const struct site_recipe *recipe;
	__u64 sp;
};

/* The second page is read separately, since a string may end just before a missing page. */
static __always_inline bool read_text(char *text, __u64 address)
{
	__u64 first = PAGE_BYTES - (address & (PAGE_BYTES - 1));

	if (first >= TEXT_BYTES)
		return !bpf_copy_from_user(text, TEXT_BYTES, (void *)address);
	if (bpf_copy_from_user(text, first, (void *)address))
		return false;
	if (!bpf_copy_from_user(text + first, TEXT_BYTES, (void *)address + first))
		return true;
	for (__u64 i = 0; i < first; i++)
		if (!text[i])
			return true;
	return false;
}

static __always_inline __s64 resident(struct mm_struct *memory, __u64 kind)
{
	struct mm_struct___atomic *older = (void *)memory;
	struct percpu_counter *counter;
	__s64 count;

	if (bpf_core_field_exists(older->rss_stat.count)) {
		bpf_probe_read_kernel(&count, sizeof(count),
				      (void *)memory +
					      bpf_core_field_offset(older->rss_stat.count) +
					      kind * sizeof(count));
		return count;
	}
	counter = (void *)memory + bpf_core_field_offset(struct mm_struct, rss_stat) +
		  kind * bpf_core_type_size(struct percpu_counter);
	return BPF_CORE_READ(counter, count);
}

/* The resident counts lack what each CPU has yet to add to them: some dozens of pages at most. */
static __always_inline __u64 read_counter(struct value_read read)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct mm_struct *memory = BPF_CORE_READ(task, mm);
	__s64 shared = resident(memory, MM_FILEPAGES) + resident(memory, MM_SHMEMPAGES);

	if (read.source == READ_CPU)
		return bpf_get_smp_processor_id();
	if (read.source == READ_FAULTS)
		return read.index ? BPF_CORE_READ(task, min_flt) : BPF_CORE_READ(task, maj_flt);
	if (!read.index)
		return BPF_CORE_READ(memory, total_vm);
	return read.index == 1 ? shared + resident(memory, MM_ANONPAGES) : shared;
}

static long run_read(__u32 index, struct recipe_run *run)
{
	const struct site_recipe *recipe = run->recipe;
	__u64 slot = run->sp + (__s64)recipe->depth * sizeof(__u64), pointer;
	struct reading_record *record;
	struct value_read read;

	if (index >= MAX_READS)
		return 1;
	read = recipe->recipe.reads[index];
	record = bpf_ringbuf_reserve(&ring, sizeof(*record), 0);
	if (!record)
		return 1;
	record->head = record_now(RECORD_READING);
	record->slot = slot;
	record->results = recipe->results;
	record->reading = (struct reading){ .has_word = read.source == READ_GENERAL };
	if (read.source == READ_GENERAL)
		record->reading.word = registers_general(run->regs, read.index);
	else if (read.source == READ_STACK)
		record->reading.has_word =
			!bpf_copy_from_user(&record->reading.word, sizeof(__u64),
					    (void *)slot + read.index * sizeof(__u64));
	else if (read.source == READ_GLOBAL)
		record->reading.has_word =
			!bpf_copy_from_user(&record->reading.word, sizeof(__u64),
					    (void *)registers_ip(run->regs) + read.distance);
	else if (read.source == READ_FRAMES)
		record->reading.has_word = copy_stack(run->regs, STACK_AT_PROBE);
	else if (read.source >= READ_CPU)
		record->reading = (struct reading){ read_counter(read), .has_word = true };
	pointer = record->reading.word;
	if (read.follow == FOLLOW_STD_STRING)
		bpf_copy_from_user(&pointer, sizeof(pointer), (void *)pointer);
	if (read.follow && pointer)
		record->reading.has_text = read_text(record->text, pointer);
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	return 0;
}

static __noinline void read_values(struct pt_regs *regs, __u32 site, __u64 sp)
{
	for (__u32 role = 0; role < RECIPE_ROLES; role++) {
		struct recipe_key key = { site, role };
		struct recipe_run run = { regs, bpf_map_lookup_elem(&recipes, &key), sp };

		if (!run.recipe)
			break;
		bpf_loop(run.recipe->recipe.count, run_read, &run, 0);
	}
}

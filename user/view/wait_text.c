#include "user/view/wait_text.h"

#include <stdio.h>

#include "user/base/text.h"
#include "user/view/output/quoting.h"

struct duration_text duration_text(uint64_t nanoseconds)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double number = (double)nanoseconds;
	struct duration_text result;
	size_t unit = 0;
	int decimals = 0;

	for (; number >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		number /= 1000;
	if (unit && number < 99.95)
		decimals = number < 9.995 ? 2 : 1;
	snprintf(result.text, sizeof(result.text), "%.*f %s", decimals, number, units[unit]);
	return result;
}

/* Frees the words. */
static void put_words(struct output *output, const char *before, char *words)
{
	if (words) {
		output_text(output, before);
		output_quoted_text(output, QUOTE_TERMINAL, words);
	}
	free(words);
}

void output_wait_start(struct output *output, const struct wait *wait)
{
	const char *state = wait_state_text(wait->from.state);
	char *cause;

	if (!wait->has_details)
		return;
	output_text(output, ":");
	cause = wait_cause(wait);
	if (wait->from.state != WAIT_PREEMPTED)
		output_format(output, " %s", state);
	if (strcmp(cause, state) != 0)
		put_words(output, " in ", cause);
	else
		free(cause);
	if (wait->from.cpu != UNKNOWN_CPU)
		output_format(output, " on CPU %u", wait->from.cpu);
}

void output_wait_ready(struct output *output, const struct wait *wait)
{
	if (wait->to.ready.name)
		put_words(output, ", for ", text_copy(wait->to.ready.name));
}

void output_wait_end(struct output *output, struct stack_at_time *stack_at_time,
		     const struct wait *wait)
{
	bool is_preemption = wait->from.state == WAIT_PREEMPTED;

	if (!wait->has_wakeup)
		return;
	if (!is_preemption)
		output_format(output, ", blocked %s", duration_text(wait_blocked(wait)).text);
	put_words(output, is_preemption ? ", by " : ", woken by ",
		  stack_at_time_culprit(stack_at_time, wait, true));
	output_format(output, ", queued %s", duration_text(wait_queued(wait)).text);
	if (wait->to.cpu != wait->from.cpu)
		output_format(output, " for CPU %u", wait->to.cpu);
}

void output_kernel_stack(struct output *output, const char *stack)
{
	output_text(output, "kernel stack:");
	for (const char *separator = " "; *stack; separator = " < ") {
		size_t length = strcspn(stack, " ");

		output_text(output, separator);
		output_quoted(output, QUOTE_TERMINAL, stack, length);
		stack += length + (stack[length] == ' ');
	}
}

void output_wait_summary(struct output *output, struct stack_at_time *stack_at_time,
			 const struct wait *wait)
{
	char *cause = wait_cause(wait), *culprit = stack_at_time_culprit(stack_at_time, wait, true);

	output_text(output, cause);
	if (culprit)
		output_format(output, "%s by %s",
			      wait->from.state == WAIT_PREEMPTED ? "" : ", woken", culprit);
	free(culprit);
	free(cause);
}

/*
 * glibc copies what is repeated, keeps a table that is quadratic in the operators, and follows
 * every way through a stretch that matches nothing. Some patterns come from recordings.
 */
#include "user/spec/regex_cost.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define DEEPEST 50
#define MOST_ATOMS 100000
#define MOST_OPERATORS 3000
#define MOST_WAYS 32
#define WAYS_OF_A_LOOP 4

#define BYTES_A_PATTERN 16384
#define BYTES_A_NODE 256
#define BYTES_A_PAIR 32

/* Once all repetitions are written out. */
struct cost {
	double atoms, operators;
	double ways; /* in which it matches the empty text */
};

struct reading {
	const char *at;
	const char *objection;
};

static struct cost checked(struct reading *reading, struct cost cost)
{
	if (cost.atoms > MOST_ATOMS || cost.operators > MOST_OPERATORS)
		reading->objection = "it is too large once its repetitions are written out";
	else if (cost.ways > MOST_WAYS)
		reading->objection = "it can match nothing in too many ways";
	return cost;
}

/* From behind a `[` to behind its `]`. */
static const char *skip_set(const char *at)
{
	at += *at == '^';
	for (at += *at == ']'; *at && *at != ']'; at++) {
		const char *end = *at == '[' && at[1] && strchr(":.=", at[1]) ?
					  strstr(at + 2, (char[]){ at[1], ']', 0 }) :
					  NULL;

		at = end ? end + 1 : at;
	}
	return at + (*at == ']');
}

static struct cost take_escape(struct reading *reading)
{
	char letter = *reading->at;

	reading->at += letter != 0;
	if (letter >= '1' && letter <= '9')
		reading->objection = "it has a back-reference";
	if (letter && strchr("bB<>`'", letter))
		return (struct cost){ 1, 1, 2 };
	return (struct cost){ 1 };
}

static struct cost take_alternatives(struct reading *reading, unsigned depth);

static struct cost take_atom(struct reading *reading, unsigned depth)
{
	char first = *reading->at++;
	struct cost group;

	if (first == '\\')
		return take_escape(reading);
	if (first == '[')
		reading->at = skip_set(reading->at);
	if (first != '(')
		return first == '^' || first == '$' ? (struct cost){ 1, 1, 1 } : (struct cost){ 1 };
	if (depth == DEEPEST)
		reading->objection = "its parentheses are nested too deeply";
	group = take_alternatives(reading, depth + 1);
	reading->at += *reading->at == ')';
	group.operators++;
	return group;
}

/* *most is negative if there is no bound. */
static void take_bounds(struct reading *reading, double *least, double *most)
{
	char sign = *reading->at++, *end = (char *)reading->at;

	*least = sign == '+';
	*most = sign == '?' ? 1 : -1;
	if (sign != '{')
		return;
	*most = *least = isdigit((unsigned char)*end) ? strtoul(end, &end, 10) : 0;
	if (*end == ',')
		*most = isdigit((unsigned char)*++end) ? (double)strtoul(end, &end, 10) : -1;
	if (*end != '}') /* glibc takes escaped digits too */
		reading->objection = "it has a bad count in braces";
	reading->at = end + (*end == '}');
}

static struct cost take_repetition(struct reading *reading, struct cost one)
{
	double least, most, copies, optional, ways = 1;

	take_bounds(reading, &least, &most);
	copies = most < 0 ? least + 1 : MAX(MAX(least, most), 1);
	optional = most < 0 ? 1 : MAX(most - least, 0);
	for (int i = 0; i < MIN(copies, MOST_WAYS); i++)
		ways *= one.ways + (i >= least);
	if (most < 0 && one.ways)
		ways *= WAYS_OF_A_LOOP;
	return checked(reading, (struct cost){ one.atoms * copies,
					       one.operators * copies + MAX(optional, 1), ways });
}

static struct cost take_sequence(struct reading *reading, unsigned depth)
{
	struct cost all = { .ways = 1 };
	double stretch = 1; /* the ways since the last part that must match something */

	while (!reading->objection && *reading->at && *reading->at != '|' &&
	       (*reading->at != ')' || !depth)) {
		struct cost part = take_atom(reading, depth);

		while (!reading->objection && *reading->at && strchr("*+?{", *reading->at))
			part = take_repetition(reading, part);
		stretch = part.ways ? stretch * part.ways : 1;
		all = (struct cost){ all.atoms + part.atoms, all.operators + part.operators,
				     all.ways * part.ways };
		checked(reading, (struct cost){ all.atoms, all.operators, stretch });
	}
	return all;
}

static struct cost take_alternatives(struct reading *reading, unsigned depth)
{
	struct cost all = take_sequence(reading, depth);

	while (!reading->objection && *reading->at == '|') {
		struct cost next;

		reading->at++;
		next = take_sequence(reading, depth);
		all = checked(reading, (struct cost){ all.atoms + next.atoms,
						      all.operators + next.operators + 1,
						      all.ways + next.ways });
	}
	return all;
}

const char *regex_cost_objection(const char *expression)
{
	struct reading reading = { expression };

	take_alternatives(&reading, 0);
	return reading.objection;
}

size_t regex_cost_bytes(const char *expression)
{
	struct cost cost = take_alternatives(&(struct reading){ expression }, 0);

	return BYTES_A_PATTERN + BYTES_A_NODE * (cost.atoms + cost.operators) +
	       BYTES_A_PAIR * cost.operators * cost.operators;
}

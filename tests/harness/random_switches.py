"""Writes random C programs full of switches, whose tables lead into the midst of other code."""

import random

PROLOGUE = """
#include <stdio.h>
#include <stdlib.h>
static volatile unsigned v;
__attribute__((noinline, cold)) unsigned cold(unsigned x) { v++; return x + 1; }
"""

EPILOGUE = """
int main(void)
{
    for (unsigned i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        unsigned sum = 0;
        for (unsigned x = 0; x < 32; x += 3)
            sum = sum * 31 + cases[i].function(cases[i].key, x);
        printf("%u\\n", sum);
    }
    return 0;
}
"""

STEPS = ["x *= x;", "x = ~x;", "x = -x;", "x++;", "v = x;", "if (x & 2) return x;",
         "if (x & 8) break;", "", "x += rand();", "x = cold(x);", "return cold(x);",
         "if (v == 0x12345677) abort();"]
DEFAULTS = ["__builtin_unreachable();", "abort();", "return 0;"]
FUNCTIONS = 60
CALLS_A_CASE = 11


def program_text(seed):
    """The program, and how many calls main() makes."""
    chance = random.Random(seed)
    functions, cases = [], []
    for index in range(FUNCTIONS):
        keys = sorted(chance.sample(range(11), chance.randint(5, 10)))
        breaks = chance.choice([0, 0, 0.2, 0.6])
        body = " ".join(f"case {key}: {chance.choice(STEPS)}"
                        + " break;" * (chance.random() < breaks) for key in keys)
        functions.append(
            f"__attribute__((noinline)) unsigned f{index}(int key, unsigned x) {{ switch (key) {{"
            f" {body}; break; default: {chance.choice(DEFAULTS)} }}"
            f" {chance.choice(['', 'v = x;'])} return x; }}")
        cases += [f"{{ f{index}, {key} }}," for key in keys]
    table = "const struct { unsigned (*function)(int, unsigned); int key; } cases[] = {"
    text = "\n".join([PROLOGUE, *functions, table, *cases, "};", EPILOGUE])
    return text, len(cases) * CALLS_A_CASE

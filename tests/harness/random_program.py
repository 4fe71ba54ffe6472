"""Writes random C programs that print their own call graph, as an oracle for any build of them."""

import random

PROLOGUE = """
#include <alloca.h>
#include <setjmp.h>
#include <stdio.h>
#include "scenario.h"

static struct { int function, depth; } seen[1 << 20];
static int count;
static jmp_buf *volatile catcher;
#define SEE(id) (seen[count].function = id, seen[count++].depth = depth)
typedef unsigned function(int depth, unsigned x);
"""

EPILOGUE = """
int main(void)
{
    for (unsigned i = 0; i < 12; i++)
        for (unsigned j = 0; j < 4; j++)
            sink = table[j](1, i * 2654435761u);
    for (int i = 0; i < count; i++)
        printf("f%d %d\\n", seen[i].function, seen[i].depth);
    return 0;
}
"""

# Each $ becomes the name of a function of a later level, and each # a small number.
STATEMENTS = [
    "x = x * 2654435761u + #;",
    "x += $(depth + 1, x);",
    "x ^= $(depth + 1, x) + $(depth + 1, #);",
    "if (x >> # & 1) return x;",
    "if (x >> # & 1) x += $(depth + 1, x);",
    "if (x >> # & 1) return $(depth + 1, x);",
    "if (__builtin_expect(x % 5 == 0, 0)) { rare(); x += $(depth + 1, x); }",
    "for (unsigned n = x % 3; n; n--) x += $(depth + 1, x + n);",
    "for (unsigned n = x % 7; n; n--) sink = n;",
    "{ function *volatile p = x & 4 ? $ : $; x += p(depth + 1, x); }",
    "if (x >> # & 1) { function *volatile p = $; return p(depth + 1, x); }",
    "switch (x % 7) { case 0: x += $(depth + 1, x); break; case 1: sink = #; break;"
    " case 2: return $(depth + 1, x); case 3: sink = x; case 4: x *= 5; break; case 5: return #; }",
    "{ volatile char *p = alloca(x % 64 + 1); *p = x; x += $(depth + 1, x); x += *p; }",
    "{ _Alignas(64) volatile unsigned v = x; x += $(depth + 1, x); x += v; }",
    "{ jmp_buf here, *outer = catcher; volatile unsigned v = x;"
    " if (!setjmp(here)) { catcher = &here; v += $(depth + 1, v); } catcher = outer; x = v; }",
    "if (catcher && x % 5 == 1) longjmp(*catcher, 1);",
]
ENDINGS = ["return x;", "return $(depth + 1, x);", "return $(depth + 1, x) + #;"]
LEVELS, WIDTH = 6, 8
FUNCTIONS = [f"f{index}" for index in range(LEVELS * WIDTH)]


def function_text(index, chance):
    callees = FUNCTIONS[(index // WIDTH + 1) * WIDTH:]

    def pick(templates):
        template = chance.choice([each for each in templates if callees or "$" not in each])
        return "".join(chance.choice(callees[:2 * WIDTH]) if c == "$" else
                       str(chance.randrange(16)) if c == "#" else c for c in template)

    body = [pick(STATEMENTS) for _ in range(chance.randrange(5))] + [pick(ENDINGS)]
    return "\n    ".join([f"KEEP unsigned f{index}(int depth, unsigned x) {{", f"SEE({index});",
                          *body, "}"])


def program_text(seed):
    chance = random.Random(seed)
    return "\n".join([
        PROLOGUE,
        "KEEP __attribute__((cold)) void rare(void) { sink = 0; }",
        f"function {', '.join(FUNCTIONS)};",
        f"function *volatile table[] = {{ {', '.join(FUNCTIONS[:4])} }};",
        *(function_text(index, chance) for index in range(len(FUNCTIONS))),
        EPILOGUE,
    ])


def calls_among(output, names):
    """What the program printed, as Graph.calls would give it if only `names` were traced."""
    calls, stack = [], []
    for name, depth in map(str.split, output.splitlines()):
        while stack and stack[-1] >= int(depth):
            stack.pop()
        if name in names:
            calls.append((name, len(stack)))
            stack.append(int(depth))
    return calls

"""Prints the memory that a program allocated and never freed, by the calls that led there.

uktrace record -S leaks.py ./program

It sees the calls of these four functions that the program makes itself, not those of its libraries.
"""
# uftrace-option: -A ^(malloc|free)$@arg1/u -A ^(calloc|realloc)$@arg1/u,arg2/u
# uftrace-option: -R ^(malloc|calloc|realloc)$@retval/u

from collections import Counter, defaultdict
from typing import Any

Context = dict[str, Any]

stacks: defaultdict[int, list[Context]] = defaultdict(list)  # the open calls of each task
process_of: dict[int, int] = {}
blocks: dict[tuple[int, int], tuple[int, str]] = {}  # size and origin, by process and address


def uktrace_lifecycle(ctx: Context) -> None:
    process_of[ctx["tid"]] = ctx["pid"]


def key(ctx: Context, address: int) -> tuple[int, int]:
    return process_of.get(ctx["tid"], 0), address


def uftrace_entry(ctx: Context) -> None:
    stack = stacks[ctx["tid"]]
    stack[ctx["depth"]:] = [ctx]
    # Once the call is under way, another thread may be given the same address.
    if ctx["name"] in ("free", "realloc") and "args" in ctx:
        ctx["block"] = blocks.pop(key(ctx, ctx["args"][0]), None)


def uftrace_exit(ctx: Context) -> None:
    stack = stacks[ctx["tid"]]
    if not stack or stack[-1]["depth"] != ctx["depth"]:
        return
    entry = stack.pop()
    if ctx["name"] not in ("malloc", "calloc", "realloc") or "args" not in entry:
        return
    size = entry["args"][-1] * (entry["args"][0] if ctx["name"] == "calloc" else 1)
    if ctx.get("retval"):
        origin = " > ".join(call["name"] for call in [*stack, entry])
        blocks[key(ctx, ctx["retval"])] = size, origin
    elif size and entry.get("block"):  # a realloc that fails leaves the block as it was
        blocks[key(ctx, entry["args"][0])] = entry["block"]


def uftrace_end() -> None:
    sizes: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    for size, origin in blocks.values():
        sizes[origin] += size
        counts[origin] += 1
    print(f"{'BYTES':>12} {'BLOCKS':>8}  NOT FREED, FROM")
    for origin, size in sizes.most_common():
        print(f"{size:12} {counts[origin]:8}  {origin}")

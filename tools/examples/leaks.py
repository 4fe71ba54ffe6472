"""Prints the memory that a program allocated and never freed, by the calls that led there.

uktrace record -S leaks.py ./program

It watches the C library's allocator itself, so it also sees what strdup(), fopen(), operator new
and other libraries allocate. Its last lines say what it could not follow.
"""
# uftrace-option: -P . -P ^(malloc|calloc|realloc|free|memalign|aligned_alloc|p?valloc)$@libc.so
# uftrace-option: -P posix_memalign@libc.so
# uftrace-option: -A ^(malloc|free|p?valloc)$@arg1/u
# uftrace-option: -A ^(calloc|realloc|memalign|aligned_alloc)$@arg1/u,arg2/u
# uftrace-option: -R ^(malloc|calloc|realloc|memalign|aligned_alloc|p?valloc)$@retval/u

from collections import Counter, defaultdict
from typing import Any

Context = dict[str, Any]

ALLOCATORS = {"malloc", "calloc", "realloc", "memalign", "aligned_alloc", "valloc", "pvalloc"}
UNFOLLOWED = {"posix_memalign", "mmap", "mmap64", "mremap", "sbrk", "brk"}
# These always allocate. If no allocator is seen inside one, the C library's is not being watched.
WRAPPERS = {"strdup", "strndup", "wcsdup", "asprintf", "__asprintf_chk", "vasprintf",
            "__vasprintf_chk", "fopen", "fopen64", "operator new", "operator new[]"}
MARKS = {"uktrace:lost", "uktrace:gap", "uktrace:damaged"}

stacks: defaultdict[int, list[Context]] = defaultdict(list)  # the open calls of each task
process_of: dict[int, int] = {}
blocks: dict[tuple[int, int], tuple[int, str]] = {}  # size and origin, by process and address
missed: Counter[str] = Counter()


def uktrace_lifecycle(ctx: Context) -> None:
    process_of[ctx["tid"]] = ctx["pid"]


def uftrace_event(ctx: Context) -> None:
    if ctx["name"] in MARKS:
        missed["places where the trace lacks calls"] += 1


def key(ctx: Context, address: int) -> tuple[int, int]:
    return process_of.get(ctx["tid"], 0), address


def uftrace_entry(ctx: Context) -> None:
    stack = stacks[ctx["tid"]]
    del stack[ctx["depth"]:]
    # An allocator may hand its work on to another, as realloc(NULL, size) does to malloc().
    ctx["is_inner"] = bool(stack) and (stack[-1]["is_inner"] or stack[-1]["name"] in ALLOCATORS)
    stack.append(ctx)
    # Once the call is under way, another thread may be given the same address.
    if ctx["name"] in ("free", "realloc") and "args" in ctx and not ctx["is_inner"]:
        ctx["block"] = blocks.pop(key(ctx, ctx["args"][0]), None)


def take_allocation(entry: Context, ctx: Context, callers: list[Context]) -> None:
    if "args" not in entry or ctx.get("retval") is None:
        missed[f"calls of {ctx['name']} without their values"] += 1
        return
    size = entry["args"][-1] * (entry["args"][0] if ctx["name"] == "calloc" else 1)
    if ctx["retval"]:
        origin = " > ".join(call["name"] for call in [*callers, entry])
        blocks[key(ctx, ctx["retval"])] = size, origin
    elif size and entry.get("block"):  # a realloc that fails leaves the block as it was
        blocks[key(ctx, entry["args"][0])] = entry["block"]


def uftrace_exit(ctx: Context) -> None:
    stack = stacks[ctx["tid"]]
    if not stack or stack[-1]["depth"] != ctx["depth"]:
        return
    entry, name = stack.pop(), ctx["name"]
    if entry["is_inner"]:
        return
    if name in ALLOCATORS:
        take_allocation(entry, ctx, stack)
    elif name in UNFOLLOWED or name in WRAPPERS and not entry.get("has_allocated"):
        missed[f"calls of {name}"] += 1
    if stack and (name in ALLOCATORS or entry.get("has_allocated")):
        stack[-1]["has_allocated"] = True


def uftrace_end() -> None:
    sizes: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    for size, origin in blocks.values():
        sizes[origin] += size
        counts[origin] += 1
    print(f"{'BYTES':>12} {'BLOCKS':>8}  NOT FREED, FROM")
    for origin, size in sizes.most_common():
        print(f"{size:12} {counts[origin]:8}  {origin}")
    for what, count in missed.most_common():
        print(f"Not followed: {what} ({count})")

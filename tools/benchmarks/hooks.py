"""What the mcount engine costs, in time and on disk, beside uftrace."""

import shutil
from functools import partial

from benchmarks.bench import Bench, BenchError, Command
from benchmarks.overhead import build, elapsed

LEAF_CALLS = 40_000_000  # their records are twenty times the shared memory
COUNTED_ROWS = 1500
TIMED_ROWS = 60_000


def with_uftrace(bench: Bench, arguments: Command, expected: str) -> float:
    seconds = elapsed(bench, ["uftrace", "record", *arguments], expected)
    # Left here, its data would be written back to disk during the next contender's run.
    shutil.rmtree(bench.folder / "uftrace.data")
    return seconds


def with_uktrace(bench: Bench, arguments: Command, expected: str, least_calls: int) -> float:
    seconds = elapsed(bench, bench.record("--engine=mcount", *arguments), expected)
    if bench.recorded_calls() < least_calls:
        raise BenchError("calls are missing from the recording")
    return seconds


def show_added(bench: Bench, times: dict[str, float], calls: int) -> dict[str, float]:
    added = {name: times[name] - times["untraced"] for name in times if name != "untraced"}
    bench.figure("untraced", f"{times['untraced']:7.3f} s  {calls:,} calls")
    for name, seconds in added.items():
        bench.figure(name, f"{seconds:+7.3f} s  {seconds / calls * 1e9:6.1f} ns a call")
    return added


def judge(bench: Bench, added: dict[str, float], limit: float) -> None:
    ratio = added["uktrace"] / added["uftrace"]
    bench.verdict(f"uktrace adds {ratio:.2f}x what uftrace adds (at most {limit}x)", ratio <= limit)


def leaf(bench: Bench) -> None:
    bench.heading("leaf: one tiny function built with -pg, recorded to disk; the best run counts")
    # A -pg build that runs by itself pays for glibc's profiler, which both tracers replace.
    plain = build(bench, "leaf")
    floor = build(bench, "leaf", "-DFLOOR")
    profiled = build(bench, "leaf", "-pg")
    size = str(LEAF_CALLS)
    added = show_added(bench, bench.bests({
        "untraced": partial(elapsed, bench, [plain, size], ""),
        "two rdtsc": partial(elapsed, bench, [floor, size], ""),
        "uftrace": partial(with_uftrace, bench, [profiled, size], ""),
        "uktrace": partial(with_uktrace, bench, [profiled, size], "", LEAF_CALLS),
    }), LEAF_CALLS)
    bench.figure("uktrace over the floor",
                 f"{added['uktrace'] / added['two rdtsc']:7.2f}x  (the aim is 1.2x)")
    judge(bench, added, 0.4)


def patched(bench: Bench) -> None:
    bench.heading("patched: SQLite with -P ., by the workload's own clock; the best run counts")
    workload: Command = [build(bench, "sqlite"), str(TIMED_ROWS)]
    expected = bench.run(workload).stdout
    times = bench.bests({
        "untraced": partial(elapsed, bench, workload, expected),
        "uftrace": partial(with_uftrace, bench, ["-P", ".", *workload], expected),
        "uktrace": partial(with_uktrace, bench, ["-P", ".", *workload], expected, TIMED_ROWS),
    })
    judge(bench, show_added(bench, times, bench.recorded_calls()), 0.5)


def coverage(bench: Bench) -> None:
    bench.heading("coverage: the calls of SQLite with -P ., on each engine, and their size on disk")
    workload: Command = ["-P", ".", build(bench, "sqlite"), str(COUNTED_ROWS)]
    counts = {}
    for engine in "bpf", "mcount":
        bench.run(bench.record(f"--engine={engine}", *workload))
        counts[engine] = bench.recorded_counts()
        bench.figure(engine, f"{counts[engine].total():,} calls")
    calls = counts["mcount"].total()
    share = calls / counts["bpf"].total()
    bench.verdict(f"mcount sees {share:.2%} of the calls (at least 99%)", share >= 0.99)
    differing = len(counts["mcount"].items() - counts["bpf"].items())
    bench.verdict(f"{differing} patched functions have another count (none)", not differing)
    size = (bench.folder / "uktrace.data").stat().st_size / calls
    bench.verdict(f"the recording takes {size:.2f} bytes a call (at most 3)", size <= 3)

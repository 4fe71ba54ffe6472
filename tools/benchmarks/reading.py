"""How fast each tool reads its own recording of the same calls."""

import re
import resource
import shutil
import subprocess
import time
from functools import partial

from benchmarks.bench import Bench, BenchError, Command
from benchmarks.overhead import build
from benchmarks.watch import INTERVAL, read_proc

ROWS = 30_000  # about ten million calls
TARGETS = {"report": 20, "graph": 10, "dump --flame-graph": 10, "replay": 10, "dump --chrome": 5}
WINDOW_SHARE_ALLOWED = 0.05
MEMORY_GROWTH_ALLOWED = 1.1
SLOWDOWN_ALLOWED = 1.25  # of the time for each call


def processor_seconds(bench: Bench, command: Command) -> float:
    """Processor time, which other load on the machine disturbs least."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = subprocess.run(command, cwd=bench.folder, stdout=subprocess.DEVNULL,
                            stderr=subprocess.PIPE, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if result.returncode:
        raise BenchError(f"{command[0]} ended with {result.returncode}: {result.stderr}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def clock_seconds(bench: Bench, command: Command) -> float:
    start = time.perf_counter()
    processor_seconds(bench, command)
    return time.perf_counter() - start


def peak_megabytes(bench: Bench, command: Command) -> float:
    """Sampled from /proc, since a child's ru_maxrss starts at the size of this process."""
    peak = 0
    with subprocess.Popen(command, cwd=bench.folder, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            found = re.search(r"VmHWM:\s*(\d+)", read_proc(process.pid, "status"))
            peak = int(found[1]) if found else peak
            time.sleep(INTERVAL)
    return peak / 1024


def compare_views(bench: Bench) -> None:
    for view, target in TARGETS.items():
        times = bench.medians({
            "ours": partial(clock_seconds, bench, [bench.uktrace, *view.split()]),
            "theirs": partial(clock_seconds, bench, ["uftrace", *view.split()]),
        })
        ratio = times["theirs"] / times["ours"]
        bench.verdict(f"{view:<20}{times['ours']:6.3f} s against {times['theirs']:6.3f} s: "
                      f"{ratio:4.1f}x (at least {target}x)", ratio >= target)


def compare_window(bench: Bench) -> None:
    """The window is the hundredth of main() that follows its middle."""
    top = bench.run([bench.uktrace, "replay", "-F", "main", "-D", "1", "--no-merge", "-f", "time"])
    start, stop = map(float, re.findall(r"([\d.]+) \|", top.stdout))
    window = "~".join(f"{start + (stop - start) * share:.9f}" for share in (0.5, 0.51))
    times = bench.medians({
        "window": partial(processor_seconds, bench, [bench.uktrace, "replay", "-r", window]),
        "all": partial(processor_seconds, bench, [bench.uktrace, "replay"]),
    })
    share = times["window"] / times["all"]
    bench.verdict(f"replay of 1% takes {share:.1%} of the time (under {WINDOW_SHARE_ALLOWED:.0%})",
                  share < WINDOW_SHARE_ALLOWED)


def cost_of_report(bench: Bench) -> tuple[float, float]:
    """Nanoseconds for each call, and megabytes."""
    command: Command = [bench.uktrace, "report"]
    calls = bench.recorded_calls()
    times = bench.medians({"report": partial(processor_seconds, bench, command)})
    each = times["report"] / calls * 1e9
    peak = peak_megabytes(bench, command)
    bench.figure(f"report of {calls:,} calls", f"{each:5.1f} ns a call  {peak:5.1f} MB")
    return each, peak


def reading(bench: Bench) -> None:
    bench.heading("reading: each tool on its own recording of SQLite, by the clock")
    program = build(bench, "sqlite")
    bench.run(["uftrace", "record", "-P", ".", program, str(ROWS)])
    bench.run(bench.record("--engine=mcount", program, str(ROWS)))
    short = cost_of_report(bench)
    compare_views(bench)
    compare_window(bench)
    shutil.rmtree(bench.folder / "uftrace.data")
    bench.run(bench.record("--engine=mcount", program, str(10 * ROWS)))
    long = cost_of_report(bench)
    slowdown, growth = long[0] / short[0], long[1] / short[1]
    bench.verdict(f"ten times the calls take {slowdown:.2f}x the time each "
                  f"(at most {SLOWDOWN_ALLOWED}x)", slowdown <= SLOWDOWN_ALLOWED)
    bench.verdict(f"and {growth:.2f}x the memory (at most {MEMORY_GROWTH_ALLOWED}x)",
                  growth <= MEMORY_GROWTH_ALLOWED)

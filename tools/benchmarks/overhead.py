"""What tracing every function costs, on workloads that time themselves."""

import re
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench, BenchError, Command
from benchmarks.watch import watch

WORKLOADS = Path(__file__).resolve().parent.parent / "workloads"
LIBRARIES = {"sqlite": ["-l:libsqlite3.a", "-lm"], "lua": ["-l:liblua5.4.a", "-lm"]}
STYLES = ["planned", "classic"]
SIZE = 1500

# Buffers fill up gradually, so even a bounded recorder ends a longer trace a little larger.
GROWTH_ALLOWED = 1.1


def build(bench: Bench, name: str, *flags: str) -> Path:
    program = bench.folder / "".join([name, *flags])
    bench.run(["gcc", "-O2", *flags, "-o", program, WORKLOADS / f"{name}.c",
               *LIBRARIES.get(name, [])])
    return program


def elapsed(bench: Bench, command: Command, expected: str) -> float:
    """The seconds that the workload says it took. Its output must be as expected."""
    result = bench.run(command)
    printed = re.search(r"elapsed_ns (\d+)", result.stderr)
    if not printed or result.stdout != expected:
        raise BenchError("the workload's output changed")
    return int(printed[1]) / 1e9


def compare_styles(bench: Bench, name: str, target: float) -> None:
    bench.heading(f"{name}: the time that tracing adds, by the workload's own clock")
    workload: Command = [build(bench, name), str(SIZE)]
    expected = bench.run(workload).stdout
    calls: dict[str, int] = {}

    def traced(style: str) -> float:
        seconds = elapsed(bench, bench.record("--engine=bpf", f"--probes={style}", *workload),
                          expected)
        calls[style] = bench.recorded_calls()
        return seconds

    times = bench.medians({"untraced": partial(elapsed, bench, workload, expected),
                           **{style: partial(traced, style) for style in STYLES}})
    added = {style: times[style] - times["untraced"] for style in STYLES}
    bench.figure("untraced", f"{times['untraced']:7.3f} s")
    for style in STYLES:
        bench.figure(style, f"{added[style]:+7.3f} s  {calls[style]:9,} calls, none lost  "
                            f"{added[style] / calls[style] * 1e6:5.2f} us a call  "
                            f"{added['classic'] / added[style]:5.2f}x")
    ratio = added["classic"] / added["planned"]
    bench.verdict(f"planned adds {ratio:.2f}x less than classic (at least {target}x)",
                  ratio >= target)


def sqlite(bench: Bench) -> None:
    compare_styles(bench, "sqlite", 2.5)


def lua(bench: Bench) -> None:
    compare_styles(bench, "lua", 4)


def memory(bench: Bench) -> None:
    bench.heading("memory: the recorder's own peak (VmHWM) on a short and a long SQLite trace")
    program = build(bench, "sqlite")
    bench.run(bench.record("--engine=bpf", program, "1"))  # so that both find the analysis cached
    peaks = []
    for rows in SIZE, 10 * SIZE:
        peaks.append(watch(bench, program, [str(rows)], ["--engine=bpf"]).peak_megabytes)
        bench.figure(f"{bench.recorded_calls():,} calls", f"{peaks[-1]:7.1f} MB")
    growth = peaks[1] / peaks[0]
    bench.verdict(f"ten times the trace takes {growth:.2f}x the memory (at most {GROWTH_ALLOWED}x)",
                  growth <= GROWTH_ALLOWED)

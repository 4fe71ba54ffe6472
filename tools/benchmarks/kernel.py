"""What the kernel's events cost: the traced program, and an untraced one beside it."""

import subprocess
from functools import partial

from benchmarks.bench import Bench, BenchError, Command
from benchmarks.overhead import build, elapsed

ENGINES = ["mcount", "bpf"]
CALLS = 200_000
ROUND_TRIPS = 200_000


def system_calls(bench: Bench) -> None:
    bench.heading(f"syscalls: the time that is added to each of {CALLS:,} calls of getppid")
    workload: Command = [build(bench, "system_calls"), str(CALLS)]

    def traced(engine: str, *options: str) -> float:
        seconds = elapsed(bench, bench.record(f"--engine={engine}", *options, *workload), "")
        if options and bench.recorded_counts()["sys_getppid"] != CALLS:
            raise BenchError("system calls are missing")
        return seconds

    times = bench.medians({
        "untraced": partial(elapsed, bench, workload, ""),
        "strace": partial(elapsed, bench, ["strace", "-c", "-o", "/dev/null", *workload], ""),
        **{engine: partial(traced, engine) for engine in ENGINES},
        **{f"{engine} -k": partial(traced, engine, "-k") for engine in ENGINES}})
    by_strace = times["strace"] - times["untraced"]
    bench.figure("strace -c", f"{by_strace / CALLS * 1e9:7.0f} ns")
    for engine in ENGINES:
        added = times[f"{engine} -k"] - times[engine]
        without = times[engine] - times["untraced"]
        bench.figure(f"-k on the {engine} engine", f"{added / CALLS * 1e9:7.0f} ns, and "
                     f"{without / CALLS * 1e9:.0f} ns for the call itself")
        bench.verdict(f"-k adds {added / by_strace:.3f}x what strace does (at most 0.1x)",
                      added <= by_strace / 10)


def bystander(bench: Bench) -> None:
    bench.heading("bystander: context switches of an untraced program, beside a recording")
    workload: Command = [build(bench, "switches"), str(ROUND_TRIPS)]

    def beside(*options: str) -> float:
        command = bench.record(*options, "cat")
        with subprocess.Popen(command, cwd=bench.folder, stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as recorder:
            assert recorder.stdin and recorder.stdout
            recorder.stdin.write(b"\n")
            recorder.stdin.flush()
            if not recorder.stdout.readline():
                raise BenchError("the recording did not start")
            return elapsed(bench, workload, "")

    recordings = {"a recording": ["--engine=bpf"], "a recording with -k": ["--engine=bpf", "-k"]}
    times = bench.bests({"alone": partial(elapsed, bench, workload, ""),
                         **{name: partial(beside, *each) for name, each in recordings.items()}})
    for name, seconds in times.items():
        bench.figure(name, f"{seconds / ROUND_TRIPS / 2 * 1e9:7.0f} ns a switch  "
                           f"{seconds / times['alone'] - 1:+6.1%}")
    slowdown = times["a recording"] / times["alone"] - 1
    bench.verdict(f"a recording slows it by {slowdown:.1%} (under 10%)", slowdown < 0.1)

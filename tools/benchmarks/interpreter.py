"""What tracing Python costs, beside cProfile."""

import os
import sys

from benchmarks.bench import Bench, BenchError, Command
from benchmarks.overhead import WORKLOADS, elapsed

SIZE, RESULT, CALLS = "27", "196418\n", 635_621


def compare(bench: Bench, interpreter: str) -> None:
    version = bench.run([interpreter, "--version"]).stdout.strip()
    bench.heading(f"python: fib({SIZE}) on {version}, by its own clock; the best run counts")
    workload: Command = [interpreter, WORKLOADS / "fib.py", SIZE]

    def traced() -> float:
        seconds = elapsed(bench, bench.record(*workload), RESULT)
        if bench.recorded_counts()["fib"] != CALLS:
            raise BenchError("calls are missing from the recording")
        return seconds

    times = bench.bests({
        "untraced": lambda: elapsed(bench, workload, RESULT),
        "cProfile": lambda: elapsed(bench, [*workload, "profile"], RESULT),
        "uktrace": traced,
    })
    slowdown = {name: seconds / times["untraced"] for name, seconds in times.items()}
    for name, seconds in times.items():
        bench.figure(name, f"{seconds:7.3f} s  {slowdown[name]:5.2f}x")
    bench.verdict(f"uktrace slows it {slowdown['uktrace']:.2f}x "
                  f"(at most cProfile's {slowdown['cProfile']:.2f}x)",
                  slowdown["uktrace"] <= slowdown["cProfile"])


def python(bench: Bench) -> None:
    for interpreter in sys.executable, *os.environ.get("UKTRACE_PYTHONS", "").split(":"):
        if interpreter:
            compare(bench, interpreter)

"""The runtime in a process that was already running, and the engine that `auto` falls back on."""

import contextlib
import re
import signal
import statistics
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench, BenchError, Command
from benchmarks.overhead import build, elapsed
from benchmarks.recorder import CALLS, clock_reads
from services.redis import Redis
from services.server import TIMEOUT

CHECKOUT = Path(__file__).resolve().parents[2]
LAUNCHED: dict[str, Command] = {
    "git log": ["git", "-C", CHECKOUT, "log", "-200", "--stat"],
    "node": ["node", "-e", "console.log(1)"],
    "bash": ["bash", "-c", "for i in {1..50}; do (:); /bin/true; done"],
}


@contextlib.contextmanager
def injected(bench: Bench, pid: int) -> Iterator[None]:
    """Every function is traced during the block."""
    command = bench.record("--engine=mcount", "--max-overhead=off", "-p", str(pid))
    with subprocess.Popen(command, cwd=bench.folder, stderr=subprocess.PIPE, text=True) as tracer:
        try:
            assert tracer.stderr
            if not any(line.startswith("uktrace: tracing ") for line in tracer.stderr):
                raise BenchError("uktrace did not attach")
            yield
        finally:
            tracer.send_signal(signal.SIGINT)
            tracer.communicate(timeout=TIMEOUT)


def attached_seconds(bench: Bench, program: Path) -> float:
    pipe = subprocess.PIPE
    with subprocess.Popen([program, str(CALLS), "wait"], stdin=pipe, stderr=pipe) as leaf:
        with injected(bench, leaf.pid):
            printed = leaf.communicate(timeout=TIMEOUT)[1]
    if bench.recorded_counts()["leaf"] != CALLS:
        raise BenchError("calls are missing from the recording")
    return int(printed.split()[-1]) / 1e9


def call_cost(bench: Bench) -> None:
    floor, program = clock_reads(bench), build(bench, "leaf")
    times = bench.bests({"plain": partial(elapsed, bench, [program, str(CALLS)], ""),
                         "attached": partial(attached_seconds, bench, program)})
    added = (times["attached"] - times["plain"]) / CALLS
    bench.verdict(f"a call costs {added * 1e9:.1f} ns, {added / floor:.2f}x the clock reads "
                  "(at most 45 ns, or 2x)", added <= max(45e-9, 2 * floor))


def longest_pause(bench: Bench, server: Redis) -> float:
    with injected(bench, server.pid):
        time.sleep(0.1)
    info = bench.run([bench.uktrace, "info"]).stdout
    return float(re.findall(r"longest pause +: ([\d.]+) ms", info)[0])


def pause(bench: Bench) -> None:
    with Redis("--io-threads", "60") as server, server.load():
        threads = len(list(Path(f"/proc/{server.pid}/task").iterdir()))
        pauses = [longest_pause(bench, server) for _ in range(bench.rounds)]
    bench.verdict(f"busy Redis with {threads} threads pauses for {statistics.median(pauses):.1f} "
                  f"ms, and {max(pauses):.1f} at worst (under 5)", max(pauses) < 5)


def injection(bench: Bench) -> None:
    bench.heading("injection: --engine=mcount -p, with every function traced")
    call_cost(bench)
    pause(bench)


def whole_run(bench: Bench, command: Command) -> float:
    start = time.monotonic()
    bench.run(command)
    return time.monotonic() - start


def fallback(bench: Bench) -> None:
    bench.heading("fallback: large programs with no options, by the clock")
    for name, command in LAUNCHED.items():
        times = bench.medians({
            engine: partial(whole_run, bench, bench.record(f"--engine={engine}", *command))
            for engine in ("auto", "mcount")})
        bench.verdict(f"{name} takes {times['auto']:.2f} s, and {times['mcount']:.2f} s with "
                      "--engine=mcount (at most twice that, and 0.5 s)",
                      times["auto"] <= 2 * times["mcount"] + 0.5)

"""Attaches with the default options to servers under load. All counts from uktrace's own start."""

import contextlib
import os
import select
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from benchmarks.bench import Bench, BenchError
from benchmarks.pacing import Requests, paced_nginx, paced_postgres, paced_redis
from benchmarks.watch import peak_megabytes
from services.nginx import Nginx
from services.postgres import Postgres
from services.redis import Redis
from services.server import TIMEOUT, Server, code_of

SECONDS = 5
WARM_UP_SECONDS = 0.5
LOOK_SECONDS = 0.05

# Requests a second. Each leaves over half of two processors idle.
POSTGRES_RATE = 2_000
NGINX_RATE = 10_000
REDIS_RATE = 15_000

Pace = Callable[[], contextlib.AbstractContextManager[Requests]]


@dataclass
class Recorder:
    """What one run of uktrace took."""

    delay: float  # the seconds until it said "tracing"
    share: float  # of a processor
    megabytes: float


@dataclass
class Round:
    cost: float  # the server's microseconds for a request
    loss: float  # in its worst stretch


def watch_recorder(process: subprocess.Popen[bytes], start: float) -> Recorder:
    assert process.stderr
    said, delay, peak = b"", 0.0, 0.0
    while time.monotonic() < start + TIMEOUT:
        peak = max(peak, peak_megabytes(process.pid, shared=True))
        if not select.select([process.stderr], [], [], LOOK_SECONDS)[0]:
            continue
        if not (more := os.read(process.stderr.fileno(), 4096)):
            break
        said += more
        if not delay and b"uktrace: tracing " in said:
            delay = time.monotonic() - start
    else:
        process.kill()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode or not delay:
        raise BenchError(f"uktrace ended with {process.returncode}: {said.decode()}")
    return Recorder(delay, (usage.ru_utime + usage.ru_stime) / (time.monotonic() - start), peak)


class Tracing:
    """Runs uktrace on a server, and keeps the figures of uktrace itself."""

    def __init__(self, bench: Bench, server: Server) -> None:
        self.bench = bench
        self.server = server
        self.code = {pid: code_of(pid) for pid in server.processes()}
        self.warm: list[Recorder] = []
        self.cold: list[Recorder] = []

    def record(self, seconds: float, **environment: str) -> Recorder:
        command = self.bench.record("-p", str(self.server.pid), "--duration", f"{seconds}s")
        start = time.monotonic()
        with subprocess.Popen(command, cwd=self.bench.folder, env={**os.environ, **environment},
                              stderr=subprocess.PIPE) as process:
            return watch_recorder(process, start)

    def fill_caches(self) -> None:
        """Times the start with an empty cache, and then fills the one that the rounds use."""
        for _ in range(self.bench.rounds):
            with tempfile.TemporaryDirectory(dir=self.bench.folder) as empty:
                self.cold.append(self.record(0.1, XDG_CACHE_HOME=empty))
        self.record(SECONDS / 2)

    def contenders(self) -> dict[str, Callable[[], None]]:
        return {"untraced": partial(time.sleep, SECONDS),
                "attached": lambda: self.warm.append(self.record(SECONDS))}

    def judge(self) -> None:
        for name, values, limit, form in [
                ("until tracing", [run.delay for run in self.warm], 1, "{:.2f} s"),
                ("until tracing, with no cache", [run.delay for run in self.cold], 3, "{:.2f} s"),
                ("the recorder's share of a core", [run.share for run in self.warm], 0.1, "{:.1%}"),
                ("the recorder's peak memory", [run.megabytes for run in self.warm + self.cold],
                 150, "{:.0f} MB")]:
            self.bench.verdict(f"{name}: {spread(values, form)}, each at most {form.format(limit)}",
                               max(values) <= limit)
        self.bench.verdict("the server's code is as it was", all(
            code_of(pid) == self.code[pid] for pid in self.server.processes() if pid in self.code))


def spread(values: Sequence[float], form: str) -> str:
    return f"{form} ({form} to {form})".format(statistics.median(values), min(values), max(values))


def ratios(runs: dict[str, list[float]]) -> list[float]:
    """Each attached round is compared with the untraced one just before it."""
    return [attached / untraced for untraced, attached in zip(runs["untraced"], runs["attached"])]


def paced_round(server: Server, pace: Pace, meanwhile: Callable[[], None]) -> Round:
    with pace() as requests:
        time.sleep(WARM_UP_SECONDS)
        before, start = server.processor_times(), time.time_ns() // 1000
        meanwhile()
        after, end = server.processor_times(), time.time_ns() // 1000
    used = sum(after[pid] - before.get(pid, 0) for pid in after)
    return Round(used / 1000 / requests.count(start, end), requests.worst_loss(start, end))


def at_fixed_rate(bench: Bench, server: Server, pace: Pace) -> None:
    tracing = Tracing(bench, server)
    with pace():
        tracing.fill_caches()
    runs = bench.take_turns({name: partial(paced_round, server, pace, meanwhile)
                             for name, meanwhile in tracing.contenders().items()})
    costs = {name: [each.cost for each in rounds] for name, rounds in runs.items()}
    losses = {name: [each.loss for each in rounds] for name, rounds in runs.items()}
    for name in runs:
        bench.figure(f"time for a request, {name}", spread(costs[name], "{:.2f} us"))
    for name in runs:
        bench.figure(f"lost in the worst 100 ms, {name}", spread(losses[name], "{:.1%}"))
    rises = [ratio - 1 for ratio in ratios(costs)]
    bench.verdict(f"the time for a request rises by {spread(rises, '{:+.1%}')}, at most 5%",
                  statistics.median(rises) <= 0.05)
    worst, worst_untraced = max(losses["attached"]), max(losses["untraced"])
    bench.verdict(f"no 100 ms lose over {worst:.1%}; at most 20%, or the {worst_untraced:.1%} "
                  "that were lost untraced", worst <= max(0.2, worst_untraced))
    tracing.judge()


def postgres(bench: Bench) -> None:
    bench.heading(f"postgres: {POSTGRES_RATE:,} queries a second from pgbench")
    with Postgres() as server:
        at_fixed_rate(bench, server, partial(paced_postgres, server, POSTGRES_RATE))


def nginx(bench: Bench) -> None:
    bench.heading(f"nginx: {NGINX_RATE:,} requests a second for a small file")
    with Nginx() as server:
        at_fixed_rate(bench, server, partial(paced_nginx, bench, server, NGINX_RATE))


def redis(bench: Bench) -> None:
    bench.heading(f"redis: {REDIS_RATE:,} GETs a second")
    with Redis() as server:
        at_fixed_rate(bench, server, partial(paced_redis, bench, server, REDIS_RATE))


def saturated_round(server: Redis, meanwhile: Callable[[], None]) -> float:
    """Requests a second, by the server's own count."""
    with server.load():
        time.sleep(WARM_UP_SECONDS)
        before, start = server.commands_served(), time.monotonic()
        meanwhile()
        return (server.commands_served() - before) / (time.monotonic() - start)


def saturated(bench: Bench) -> None:
    bench.heading("saturated: Redis under all that redis-benchmark can send")
    with Redis() as server:
        tracing = Tracing(bench, server)
        with server.load():
            tracing.fill_caches()
        runs = bench.take_turns({name: partial(saturated_round, server, meanwhile)
                                 for name, meanwhile in tracing.contenders().items()})
        for name, rates in runs.items():
            bench.figure(f"requests a second, {name}", spread(rates, "{:,.0f}"))
        bench.verdict(f"it keeps {spread(ratios(runs), '{:.1%}')} of its throughput, at least 93%",
                      statistics.median(ratios(runs)) >= 0.93)
        tracing.judge()

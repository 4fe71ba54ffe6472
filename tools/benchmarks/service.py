"""Attaches with the default options to a Redis server under load."""

import contextlib
import os
import re
import signal
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench, BenchError, Command

KEYS = 1_000_000
REQUESTS = 150_000


@dataclass
class Server:
    bench: Bench
    port: int
    pid: int

    def client(self, program: str, *arguments: str) -> Command:
        return [program, "-h", "127.0.0.1", "-p", str(self.port), *arguments]

    def throughput(self) -> float:
        """Requests a second."""
        text = self.bench.run(self.client("redis-benchmark", "-t", "set,get", "-n", str(REQUESTS),
                                          "--csv")).stdout
        rates = [float(rate) for rate in re.findall(r'^"[SG]ET","([\d.]+)"', text, re.MULTILINE)]
        return len(rates) / sum(1 / rate for rate in rates)

    def slow_command(self) -> float:
        """The seconds that the server itself says a KEYS * took."""
        self.bench.run(self.client("redis-cli", "slowlog", "reset"))
        self.bench.run(self.client("redis-cli", "keys", "*"))
        log = self.bench.run(self.client("redis-cli", "slowlog", "get")).stdout
        if not (entry := re.search(r"^(\d+)\nkeys$", log, re.MULTILINE)):
            raise BenchError("KEYS was not slow")
        return int(entry[1]) / 1e6

    def code(self) -> list[bytes]:
        """The bytes of every file that it runs."""
        maps = Path(f"/proc/{self.pid}/maps").read_text()
        ranges = [(int(start, 16), int(end, 16))
                  for start, end in re.findall(r"^(\w+)-(\w+) r-xp .* /", maps, re.MULTILINE)]
        with open(f"/proc/{self.pid}/mem", "rb") as memory:
            return [os.pread(memory.fileno(), end - start, start) for start, end in ranges]

    @contextlib.contextmanager
    def attached(self) -> Iterator[subprocess.Popen[str]]:
        with subprocess.Popen(self.bench.record("-p", str(self.pid)), cwd=self.bench.folder,
                              stderr=subprocess.PIPE, text=True) as recorder:
            try:
                yield recorder
            finally:
                recorder.send_signal(signal.SIGINT)
                said = recorder.communicate()[1]
        if recorder.returncode:
            raise BenchError(f"uktrace ended with {recorder.returncode}: {said}")


@contextlib.contextmanager
def serving(bench: Bench) -> Iterator[Server]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with subprocess.Popen(["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "",
                           "--enable-debug-command", "yes"],
                          cwd=bench.folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            if not any("Ready to accept" in line for line in process.stdout):
                raise BenchError("redis-server did not start")
            yield Server(bench, port, process.pid)
        finally:
            process.kill()


def redis(bench: Bench) -> None:
    bench.heading("redis: redis-benchmark over all rounds, and then KEYS *")
    delays: list[float] = []

    def traced(waits_for_trace: bool) -> float:
        with server.attached() as recorder:
            if waits_for_trace and recorder.stderr:
                recorder.stderr.readline()
            return server.throughput()

    def traced_keys() -> float:
        with subprocess.Popen(server.client("redis-benchmark", "-t", "set,get", "-l"),
                              stdout=subprocess.DEVNULL) as load:
            try:
                start = time.monotonic()
                with server.attached() as recorder:
                    assert recorder.stderr
                    recorder.stderr.readline()
                    delays.append(time.monotonic() - start)
                    return server.slow_command()
            finally:
                load.kill()

    with serving(bench) as server:
        bench.run(server.client("redis-cli", "debug", "populate", str(KEYS)))
        before = server.code()
        runs = bench.take_turns({"untraced": server.throughput,
                                 "attached, and then loaded": partial(traced, True),
                                 "from uktrace's start on": partial(traced, False)})
        keys = bench.medians({"untraced": server.slow_command, "attached": traced_keys})
        after = server.code()
    # Runs fall into a fast and a slow kind, between which a median would jump.
    rates = {name: statistics.harmonic_mean(each) for name, each in runs.items()}
    for name, each in runs.items():
        bench.figure(name, f"{rates[name]:9,.0f} requests a second  "
                           f"({min(each):,.0f} to {max(each):,.0f})")
    for name, seconds in keys.items():
        bench.figure(f"KEYS * on {KEYS:,} keys, {name}", f"{seconds * 1e3:9.0f} ms")
    bench.figure("until the trace begins, under load", f"{max(delays):9.2f} s at most")
    untraced = rates.pop("untraced")
    for name, rate in rates.items():
        bench.verdict(f"{name}: {rate / untraced:.1%} of untraced (at least 90%)",
                      rate >= 0.9 * untraced)
    bench.verdict("the server's code is as it was", after == before)
    bench.verdict("explain names keysCommand",
                  "keysCommand" in bench.run([bench.uktrace, "explain"]).stdout)

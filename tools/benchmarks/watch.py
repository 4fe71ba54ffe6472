"""Watches a recorder from outside, for its own peak memory and the time it takes to finish."""

import os
import re
import select
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.bench import Bench, BenchError, Command

INTERVAL = 0.005


@dataclass
class Watched:
    stdout: str
    peak_megabytes: float
    detach_seconds: float  # from the end of the program to the end of the recorder


def read_proc(pid: int, name: str) -> str:
    try:
        return Path(f"/proc/{pid}/{name}").read_text()
    except OSError:
        return ""


def peak_megabytes(pid: int, shared: bool) -> float:
    """getrusage() would give the larger of the recorder's peak and the program's."""
    peak = re.search(rf"{'VmHWM' if shared else 'RssAnon'}:\s*(\d+) kB", read_proc(pid, "status"))
    return int(peak[1]) / 1024 if peak else 0


def find_child(recorder: int, program: Path) -> int | None:
    for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
        if read_proc(pid, "cmdline").startswith(f"{program}\0") and \
                f"\nPPid:\t{recorder}\n" in read_proc(pid, "status"):
            return pid
    return None


def follow(recorder: int, program: Path, shared: bool) -> tuple[float, float | None]:
    """The recorder's peak, and how long it outlived the program if that was ever seen."""
    peak, child, last_running = 0.0, None, None
    ended = os.pidfd_open(recorder)
    while not select.select([ended], [], [], INTERVAL)[0]:
        peak = max(peak, peak_megabytes(recorder, shared))
        child = child or find_child(recorder, program)
        # The command line goes with the process's memory, as its exit begins.
        if child and read_proc(child, "cmdline"):
            last_running = time.monotonic()
    os.close(ended)
    return peak, last_running and time.monotonic() - last_running


def watch(bench: Bench, program: Path, arguments: Command, options: Command | None = None,
          shared: bool = True) -> Watched:
    """Samples every INTERVAL, so the detach time may come out too long by about that much."""
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        with subprocess.Popen(bench.record(*(options or []), program, *arguments),
                              cwd=bench.folder, stdin=subprocess.DEVNULL, stdout=stdout,
                              stderr=stderr) as recorder:
            peak, detach = follow(recorder.pid, program, shared)
        stdout.seek(0)
        stderr.seek(0)
        if recorder.returncode:
            raise BenchError(f"uktrace ended with {recorder.returncode}: {stderr.read()}")
        if detach is None:
            raise BenchError(f"{program.name} was never seen running")
        return Watched(stdout.read(), peak, detach)

"""How long each tool's browser takes to show the complete graph of the same calls."""

import os
import pty
import select
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from benchmarks import reading
from benchmarks.bench import Bench, BenchError, Command
from benchmarks.overhead import build

FIRST_SCREEN_ALLOWED = 1.0  # seconds
PATIENCE = 600
GRAPH = b"(1) main"  # neither tool draws a call before it has read them all
END_OF_REPLAY = b"/* main */"


@contextmanager
def on_terminal(bench: Bench, command: Command) -> Iterator[int]:
    user, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "LINES": "50", "COLUMNS": "120"}
    with subprocess.Popen(command, cwd=bench.folder, env=environment, stdin=terminal,
                          stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        try:
            yield user
        finally:
            process.kill()
            os.close(user)


def wait_for(user: int, text: bytes) -> None:
    seen = b""
    try:
        while text not in seen:
            if not select.select([user], [], [], PATIENCE)[0]:
                raise TimeoutError
            seen += os.read(user, 65536)
    except OSError as error:
        raise BenchError(f"the browser never showed {text!r}, but {seen[-200:]!r}") from error


def first_screen(bench: Bench, command: Command) -> float:
    start = time.monotonic()
    with on_terminal(bench, command) as user:
        wait_for(user, GRAPH)
        return time.monotonic() - start


def end_of_replay(bench: Bench) -> float:
    with on_terminal(bench, [bench.uktrace, "tui"]) as user:
        wait_for(user, GRAPH)
        start = time.monotonic()
        os.write(user, b"T\x1bOF")  # xterm's End
        wait_for(user, END_OF_REPLAY)
        return time.monotonic() - start


def tui(bench: Bench) -> None:
    bench.heading("tui: time from the start until the graph is on the screen, for SQLite")
    program = build(bench, "sqlite")
    bench.run(["uftrace", "record", "-P", ".", program, str(reading.ROWS)])
    bench.run(bench.record("--engine=mcount", program, str(reading.ROWS)))
    times = bench.medians({
        "uktrace": partial(first_screen, bench, [bench.uktrace, "tui"]),
        "uftrace": partial(first_screen, bench, ["uftrace", "tui"]),
        "uktrace, on uftrace's recording":
            partial(first_screen, bench, [bench.uktrace, "tui", "-d", "uftrace.data"]),
        "uktrace, from graph to replay's end": partial(end_of_replay, bench),
    })
    shutil.rmtree(bench.folder / "uftrace.data")
    for name, seconds in times.items():
        bench.figure(name, f"{seconds:6.3f} s")
    bench.verdict(f"the first screen of {bench.recorded_calls():,} calls takes under "
                  f"{FIRST_SCREEN_ALLOWED:.0f} s", times["uktrace"] < FIRST_SCREEN_ALLOWED)

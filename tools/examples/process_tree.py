"""Prints the processes that a command ran, as a tree, with how long each took and how it ended.

uktrace record --lifecycle-only -S process_tree.py make -j2
"""

from dataclasses import dataclass, field
from typing import Any

Context = dict[str, Any]


@dataclass
class Process:
    pid: int
    start: int
    command: str
    milliseconds: float = 0
    ending: str = "unknown"
    threads: int = 1
    children: list["Process"] = field(default_factory=list)


roots: list[Process] = []
running: dict[int, Process] = {}


def uktrace_process_begin(ctx: Context) -> None:
    if ctx["pid"] in running:
        return
    parent = running.get(ctx.get("parent", 0))
    process = Process(ctx["pid"], ctx["timestamp"], f"(fork of {parent.pid})" if parent else "?")
    (parent.children if parent else roots).append(process)
    running[process.pid] = process


def uktrace_exec(ctx: Context) -> None:
    uktrace_process_begin(ctx)
    running[ctx["pid"]].command = " ".join(ctx.get("argv", [ctx.get("comm", "?")]))


def uktrace_thread_begin(ctx: Context) -> None:
    if ctx["pid"] in running:
        running[ctx["pid"]].threads += 1


def uktrace_process_end(ctx: Context) -> None:
    if ctx["how"] == "exec" or ctx["pid"] not in running:
        return
    process = running.pop(ctx["pid"])
    process.milliseconds = (ctx["timestamp"] - process.start) / 1e6
    process.ending = f"exit {ctx['status']}" if "status" in ctx else ctx.get("signal", ctx["how"])


def show(process: Process, depth: int) -> None:
    print(f"{process.pid:8} {process.milliseconds:11.3f} {process.threads:7}  {process.ending:9}",
          "  " * depth + process.command.replace("\n", " ")[:100])
    for child in process.children:
        show(child, depth + 1)


def uftrace_end() -> None:
    print(f"{'PID':>8} {'MS':>11} {'THREADS':>7}  {'END':9} COMMAND")
    for root in roots:
        show(root, 0)

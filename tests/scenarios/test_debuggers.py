"""gdb and strace can attach to a program that uktrace has launched, and the trace stays right."""

import signal
from pathlib import Path

import pytest

from harness.commands import UKTRACE, finish, read_until, started
from harness.puppet import puppet
from harness.tracing import Recording


def exercise(program, *more):
    for order in "work 10", "thread", *more:
        assert program.ask(order) == "0"


def check_trace(program):
    assert program.finish().output == "finished\n"
    recording = Recording()
    assert (recording.counts["step"], recording.counts["mark"]) == (30, 5)
    assert recording.tasks[0].paths["main/obey/work/step"] == 30
    assert len(recording.tasks) == 6


@pytest.mark.parametrize("options", ["", "-f"])
def test_strace(build, record, options):
    with puppet(UKTRACE, record, build("puppet.c", "-pthread")) as program:
        exercise(program, "fork")
        with started(f"strace {options} -o calls -p {program.pid}") as strace:
            assert read_until(strace.stderr.fileno(), b"\n").endswith("attached\n")
            exercise(program)
            strace.send_signal(signal.SIGINT)
            finish(strace)
        exercise(program, "fork")
        check_trace(program)
    assert 'write(1, "0\\n", 2)' in Path("calls").read_text()


def test_gdb(build, record):
    commands = ["break pthread_join", r"echo armed\n", "continue", "backtrace", "detach"]
    with puppet(UKTRACE, record, build("puppet.c", "-pthread")) as program:
        exercise(program, "fork")
        with started(f"gdb -nx -batch -p {program.pid}",
                     [f"--eval-command={command}" for command in commands]) as gdb:
            assert read_until(gdb.stdout.fileno(), b"armed\n").endswith("armed\n")
            exercise(program)
            shown = finish(gdb).output
        exercise(program, "fork")
        check_trace(program)
    assert " in obey ()" in shown and " in main ()" in shown


def test_fork_under_strace_is_traced_or_marked(build, record):
    """A task has only one tracer, so the bpf engine cannot hold this child."""
    with puppet(UKTRACE, record, build("puppet.c", "-pthread")) as program:
        with started(f"strace -f -o calls -p {program.pid}") as strace:
            assert read_until(strace.stderr.fileno(), b"\n").endswith("attached\n")
            assert program.ask("fork") == "0"
            assert program.finish().output == "finished\n"
    recording = Recording(blemished=True)
    assert recording.counts["mark"] == 1 or "GAP: the new process ran on" in recording.replay

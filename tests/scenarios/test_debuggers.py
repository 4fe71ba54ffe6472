"""gdb and strace can attach to a program that uktrace has launched, and the trace stays right."""

import signal
from pathlib import Path

import pytest

from harness.commands import UKTRACE, finish, read_until, started
from harness.puppet import puppet
from harness.tracing import Recording


def exercise(program):
    assert [program.ask(order) for order in ("work 10", "thread", "fork")] == ["0"] * 3


def check_trace(program, rounds):
    assert program.finish().output == "finished\n"
    recording = Recording()
    assert (recording.counts["step"], recording.counts["mark"]) == (10 * rounds, 2 * rounds)
    assert recording.tasks[0].paths["main/obey/work/step"] == 10 * rounds
    assert len(recording.tasks) == 1 + 2 * rounds


@pytest.mark.parametrize("options", ["", "-f"])
def test_strace(build, record, options):
    with puppet(UKTRACE, record, build("puppet.c", "-pthread")) as program:
        exercise(program)
        with started(f"strace {options} -o calls -p {program.pid}") as strace:
            assert read_until(strace.stderr.fileno(), b"\n").endswith("attached\n")
            exercise(program)
            strace.send_signal(signal.SIGINT)
            finish(strace)
        exercise(program)
        check_trace(program, rounds=3)
    assert '"work 10\\n"' in Path("calls").read_text()


def test_gdb(build, record):
    commands = ["break pthread_join", r"echo armed\n", "continue", "backtrace", "detach"]
    with puppet(UKTRACE, record, build("puppet.c", "-pthread")) as program:
        exercise(program)
        with started(f"gdb -nx -batch -p {program.pid}",
                     [f"--eval-command={command}" for command in commands]) as gdb:
            assert read_until(gdb.stdout.fileno(), b"armed\n").endswith("armed\n")
            exercise(program)
            shown = finish(gdb).output
        exercise(program)
        check_trace(program, rounds=3)
    assert " in obey ()" in shown and " in main ()" in shown

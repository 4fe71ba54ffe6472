"""Ctrl-C ends a shell's loop around uktrace exactly when it ends one around the program."""

import os
import shlex
import signal
from pathlib import Path

import pytest

from harness.commands import TIMEOUT, UKTRACE, on_terminal, read_until, run, started, words
from harness.tracing import Recording

CTRL_C = b"\x03"


def loop_around(*command):
    return on_terminal("bash -c", [f"for i in 1 2; do {shlex.join(words(*command))}; "
                                   "echo round $i gave $?; done"])


def interrupt(*command):
    """What the terminal shows after Ctrl-C, which must have ended the loop."""
    with loop_around(*command) as (shell, terminal):
        read_until(terminal.fileno(), b"waiting")
        terminal.write(CTRL_C)
        assert shell.wait(TIMEOUT) == -signal.SIGINT
        shown = read_until(terminal.fileno())
    assert "round" not in shown
    return shown


def test_recording_is_completed_first(build, record):
    interrupt(UKTRACE, record, build("ctrl_c.c:dies"))
    assert Recording().counts["prepare"] == 1
    assert "SIGINT" in run(UKTRACE, "replay --lifecycle").output


@pytest.mark.parametrize("command, ending", [
    ("live --no-pager --no-event", "prepare();"),
    ("top", ""),
    ("script --record -S ender.lua", "the end"),
    ("record -S ender.lua", "the end"),
    ("record --lifecycle-only", ""),
    ("record --engine=none --sample=100", ""),
])
def test_output_is_completed_first(build, command, ending):
    Path("ender.lua").write_text("function uftrace_end() print('the end') end")
    assert ending in interrupt(UKTRACE, command, build("ctrl_c.c:dies"))


def test_program_that_cleans_up_and_raises_it_again(build, record):
    interrupt(UKTRACE, record, build("ctrl_c.c:cleans_up"))
    assert Recording().counts["clean_up"] == 1


def test_program_that_exits_lets_the_loop_go_on(build, record):
    with loop_around(UKTRACE, record, build("ctrl_c.c:exits")) as (shell, terminal):
        for number in 1, 2:
            read_until(terminal.fileno(), b"waiting")
            terminal.write(CTRL_C)
            assert read_until(terminal.fileno(), b"gave 130").endswith(f"round {number} gave 130")
        assert shell.wait(TIMEOUT) == 0


def test_before_the_program_has_started(build, record):
    os.mkfifo("gate")
    Path("slow.lua").write_text("function uftrace_begin() io.open('gate'):read() end")
    with started(UKTRACE, record, "-S slow.lua", build("ctrl_c.c:dies")) as process:
        with open("gate", "w"):
            os.killpg(process.pid, signal.SIGINT)
        assert process.wait(TIMEOUT) == -signal.SIGINT
        assert process.stdout.read() == b""

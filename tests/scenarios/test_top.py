"""`top`."""

import fcntl
import re
import struct
import termios
from pathlib import Path

import pytest

from harness.attaching import wait_for_probes
from harness.commands import UKTRACE, finish, on_terminal, read_until, started, uktrace
from harness.graph import seconds
from harness.puppet import puppet

ROW = re.compile(r"  (?P<rate>[ \d]{10})  (?P<total>.{10})  (?P<self>.{10})  (?P<p99>.{10})  "
                 r"(?P<name>\S+) *")


def rows_of(text, name):
    return [row for row in map(ROW.fullmatch, text.splitlines()) if row and row["name"] == name]


def test_long_call_is_spread_over_the_intervals_it_lies_in(engine, build):
    text = uktrace(f"top --engine={engine} --interval 50ms", build("sleeps.c")).output
    rows = rows_of(text, "library_sleep")
    whole = [seconds(row["p99"]) for row in rows if row["p99"].strip()]
    assert len(rows) > 1 and len(whole) == 1 and whole[0] >= 0.2
    assert sum(seconds(row["total"]) or 0 for row in rows) == pytest.approx(whole[0], rel=0.1)
    assert sum(seconds(row["self"]) or 0 for row in rows_of(text, "usleep")) < 0.1
    assert "\033" not in text and not list(Path.cwd().iterdir())


def test_rate_is_calls_a_second_and_recursion_counts_once(engine, build):
    text = uktrace(f"top --engine={engine} --interval 1000 -s call", build("puppet.c"),
                   input="work 5000\n").output
    (step,), (main,), (work,) = (rows_of(text, name) for name in ("step", "main", "work"))
    assert int(step["rate"]) / 5000 == pytest.approx(int(work["rate"]), abs=1)
    assert int(main["rate"]) <= 1 / seconds(main["total"]) + 1
    assert next(filter(None, map(ROW.fullmatch, text.splitlines())))["name"] == "step"


def test_it_attaches_and_ends_when_its_reader_leaves(build):
    with puppet(build("puppet.c")) as target:
        with started(UKTRACE, f"top -p {target.pid} --interval 20ms") as top:
            wait_for_probes(top)
            target.ask("mark")
            assert f"# process {target.pid} (puppet)" in read_until(top.stdout.fileno(), b"  mark ")
            top.stdout.close()
            assert top.wait(60) == 0
        assert target.ask("mark") == "0"


def test_on_a_terminal_each_table_fits_the_window(build):
    with puppet(build("puppet.c")) as target:
        with on_terminal(UKTRACE, f"top -p {target.pid} --interval 20ms",
                         env={"TERM": "xterm"}) as (top, terminal):
            fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 5, 30, 0, 0))
            screens = [read_until(terminal.fileno(), b"\033[H\033[J") for _ in range(4)]
            terminal.write(b"\x03")
            assert finish(top).status == 0
    lines = screens[-1].splitlines()[:-1]
    assert len(lines) == 4 and max(map(len, lines)) == 30


def test_unknown_key_is_refused_before_the_program_runs():
    result = uktrace("top -s nonsense touch ran")
    assert result.status == 1 and "nonsense" in result.notices and not Path("ran").exists()

"""The output is uftrace's, to the column. uftrace itself is the oracle."""

import re
from pathlib import Path

import pytest

from harness.commands import TIMEOUT, UKTRACE, on_terminal, read_until, run, uktrace
from harness.graph import parse_info, parse_tasks
from harness.targets import varies
from harness.uftrace import with_narrow_tids

ESCAPE = "\x1b["


def masked(text):
    """Hides what differs from run to run, and keeps every column where it is."""
    for varying in (r" *\d+\.\d{3} (us|ms| s)", r"\[ *\d+\]", r" *\d+\.\d{9}", r" *[\da-f]{12}"):
        text = re.sub(varying + r"(?=.* \| |.*\d  \w)", lambda found: "#" * len(found[0]), text)
    return re.sub(r"task: \d+", "task: #", text)


@pytest.fixture
def both(build, engine):
    """Records a program with both tracers; gives a function that runs a command on each."""
    def record(program, args=""):
        options = "record --no-event -F main"
        # Without tail calls and inlined wrappers, -pg sees the same calls as the probes do.
        command = build(program, "-O0 -pg")
        assert run("uftrace", options, command, args).status == 0
        assert uktrace(options, f"--engine={engine}", command, args).status == 0
        return lambda command: (uktrace(command).output,
                                with_narrow_tids(run("uftrace", command).output))
    return record


@varies("engine")
@pytest.mark.parametrize("options", [
    "",
    "-f none",
    "-f tid",
    "-f duration",
    "-f +module",
    "-f time,tid",
    "-f duration,tid,addr,time,delta,elapsed,task,module",
    "-F b -D 2",
    "-f none --color=yes",
])
def test_replay(both, options):
    ours, theirs = both("nested.c")(f"replay {options}")
    assert masked(ours) == masked(theirs)


def test_remaining_functions(both):
    ours, theirs = both("endings.c:exit_with", "0")("replay")
    assert "remaining functions" in ours
    assert masked(ours) == masked(theirs.replace("uftrace", "uktrace"))


@pytest.mark.parametrize("style", ["simple", "full", "no"])
def test_cxx_names(both, style):
    ours, theirs = both("names.cc")(f"replay -f none --demangle={style}")
    assert ours == theirs.replace("C2Ev", "C1Ev")  # two names of one constructor


def test_slow_calls_are_coloured(both):
    def unit(replay):
        return re.search(r"\.\d{3} (\S+) .*usleep", replay)[1]

    ours, theirs = both("sleeps.c")("replay --color=yes")
    assert ESCAPE in unit(ours)
    assert unit(ours) == unit(theirs)


@pytest.mark.parametrize("options", ["", "-f call", "-f total,call"])
def test_report(both, options):
    def table(report):
        rows = [row for row in report.splitlines() if row.startswith("  ")]
        return sorted(re.sub(r"[ \d]{3}\.\d{3} (us|ms| s)", "###.### ##", row) for row in rows)

    ours, theirs = both("nested.c")(f"report {options}")
    assert table(ours) == table(theirs)


def test_report_is_sorted_by_total_time(trace):
    totals = [row.total for row in trace("sleeps.c").report.values()]
    assert len(totals) == 5
    assert totals == sorted(totals, reverse=True)


def test_info(both, engine):
    def labels(info):
        return [line[:24] for line in info.splitlines() if line]

    ours, theirs = both("nested.c")("info")
    assert [label for label in labels(theirs) if label not in labels(ours)] == []
    facts, their_facts = parse_info(ours), parse_info(theirs)
    for name in ("cpu info", "number of cpus", "kernel version", "hostname", "distro",
                 "number of tasks", "exe image", "build id", "exit status"):
        assert facts[name] == their_facts[name]
    assert engine in facts["engine"]


@pytest.mark.parametrize("command", ["", "live"])
def test_live_records_and_replays_and_leaves_no_file(build, tmp_path, engine, command):
    shown = uktrace(command, f"--engine={engine} --no-event -F c", build("nested.c")).output
    [graph] = parse_tasks(shown).values()
    assert graph.calls == [("c", 0), ("leaf", 1)]
    assert list(tmp_path.iterdir()) == []


def test_live_exits_with_the_status_of_the_program(build, engine):
    assert uktrace(f"--engine={engine}", build("endings.c:exit_with"), "42").status == 42


def test_help_names_every_command_and_option():
    shown = set(re.findall(r"[-\w]+", uktrace("--help").output))
    assert shown >= set("""record replay report info live -d -F -N -D -t -P -U -f -l --no-libcall
        --force --no-event --no-pager --color --demangle --engine --probes --dry-run --net
        --libmcount-path --no-pltbind -Z
    """.split())


def shown_on_terminal(*arguments, pager):
    with on_terminal(UKTRACE, *arguments, env={"PAGER": pager, "TERM": "xterm"}) as (process, user):
        text = read_until(user.fileno())
        assert process.wait(TIMEOUT) == 0
    return text


@pytest.fixture
def pager():
    script = Path("pager").resolve()
    script.write_text("#!/bin/sh\nexec sed s/^/paged:/\n")
    script.chmod(0o755)
    return str(script)


@pytest.mark.parametrize("options, paged, coloured", [
    ("", True, True),
    ("--no-pager", False, True),
    ("--color=no", True, False),
])
def test_terminal_gets_colours_and_a_pager(trace, pager, options, paged, coloured):
    text = shown_on_terminal("replay -d", trace("nested.c").path, options, pager=pager)
    assert "leaf();" in text
    assert ("paged:" in text, ESCAPE in text) == (paged, coloured)


def test_pipe_gets_neither(trace, pager):
    text = uktrace("replay -d", trace("nested.c").path, env={"PAGER": pager}).output
    assert "leaf();" in text
    assert "paged:" not in text and ESCAPE not in text


def test_output_of_the_program_is_not_paged(build, pager):
    lines = shown_on_terminal(build("surroundings.c:arguments"), "hello", pager=pager).splitlines()
    assert "hello" in lines
    assert any(line.startswith("paged:") and "main()" in line for line in lines)


def test_less_leaves_a_short_graph_on_the_screen(trace):
    assert "leaf();" in shown_on_terminal("replay -d", trace("nested.c").path, pager="less")


def test_reader_that_stops_early_causes_no_complaint(trace):
    traced = trace("puppet.c", input="work 20000\n", repeatable=False)
    result = uktrace("replay -d", traced.path, under=["sh", "-c", '"$@" | head -n 1', "-"])
    assert (result.stdout, result.stderr) == ("# DURATION     TID     FUNCTION\n", "")

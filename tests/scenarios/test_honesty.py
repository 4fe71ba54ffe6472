"""A trace says what it does not know."""

import json
import os
import re
import signal

import pytest

from harness.commands import TESTS, UKTRACE, finish, read_until, started, uktrace, wait_until
from harness.engines import bpf_only, mcount_only, on_bpf
from harness.graph import parse_report
from harness.puppet import puppet, recorded_so_far
from harness.tracing import Recording


@bpf_only
def test_lost_events_are_counted_and_marked_where_they_fell(build, record):
    def caught_up():
        program.ask("mark")
        return "mark" in uktrace("report").stdout

    with puppet(UKTRACE, record, build("puppet.c")) as program:
        program.process.send_signal(signal.SIGSTOP)
        program.ask("work 1500000")
        program.process.send_signal(signal.SIGCONT)
        wait_until(caught_up)
        result = program.finish()
    assert (result.status, result.stdout) == (0, "finished\n")

    recording = Recording(blemished=True)
    lost = sum(map(int, re.findall(r"/\* LOST (\d+) records!! \*/", recording.replay)))
    assert 0 < 1500000 - recording.counts["step"] <= lost
    assert str(lost) in result.notices
    assert str(lost) in recording.show("info")
    assert recording.replay.rindex("step()") < recording.replay.rindex("LOST")
    assert recording.replay.rindex("LOST") < recording.replay.rindex("mark()")
    assert not any("work" in path for path in recording.read_with("-N step").graph.paths
                   if path.endswith("mark"))
    assert "lost" in uktrace("report").notices


@pytest.mark.parametrize("args", ["", "with_a_fiber"])
def test_calls_after_a_loss_are_whole(build, engine, record, args):
    calls = {"bpf": 1_500_000, "mcount": 2_500_000}[engine]  # more than there is room for
    with started(UKTRACE, record, "--no-libcall -N step", build("after_a_loss.c"), args) as process:
        read_until(process.stdout.fileno(), b"ready\n")
        process.send_signal(signal.SIGSTOP)
        os.write(process.stdin.fileno(), b"%d\n" % calls)
        read_until(process.stdout.fileno(), b"ready\n")
        process.send_signal(signal.SIGCONT)
        wait_until(lambda: recorded_so_far("flood"))
        assert finish(process, "\n").status == 0
    after = Recording(blemished=True).replay.rpartition("LOST")[2]
    assert "not observed" not in after
    assert ("} /* main */" in after) == (not args)
    assert Recording(blemished=True).graph.only("afterwards large leaf").calls == 2 * [
        ("afterwards", 0), ("large", 1), ("leaf", 2), ("leaf", 1)]


def test_function_that_cannot_be_probed_is_reported(trace):
    traced = trace("unprobeable.c")
    assert re.search(r"\b1 function\b.*not", traced.notices)
    assert "info" in traced.notices
    assert re.search(r"garbled.*decode|decode.*garbled", traced.show("info"))
    assert traced.graph.calls == [("main", 0), ("leaf", 1)]


def test_function_that_was_not_asked_for_is_not_reported(trace):
    traced = trace("unprobeable.c", "-U garbled")
    assert traced.stderr == ""
    assert "garbled" not in traced.show("info").replace("-U garbled", "")


@mcount_only
def test_call_shorter_than_a_tick_of_the_clock_still_has_a_duration(trace):
    traced = trace("puppet.c", input="work 500000\n", repeatable=False)
    lines = [line for line in traced.replay.splitlines() if line.endswith("step();")]
    assert len(lines) == 500000
    assert sum(line.startswith(11 * " ") for line in lines) == 0


def test_frames_open_at_exit_have_no_duration(trace):
    traced = trace("endings.c:exit_with", args="0")
    for line in traced.replay.splitlines():
        if re.search(r"\b(main|leave|exit)\(", line):
            assert line.startswith(11 * " ") and line.endswith("{")
    assert traced.counts["leave"] == 1


@pytest.mark.parametrize("options, reason", [
    ("-F never_called", "-F|never_called"),
    ("-F no_such_function", "no_such_function"),
    ("--no-libcall -P no_such_function", "no_such_function"),
    ("--no-libcall -P .@no_such_module", "no_such_module"),
    ("--no-libcall -P never_called", "called"),
    ("-N main", "-N|filter"),
    ("-t 1m", "-t|filter"),
    ("--force --no-libcall", "--force|selected"),
])
def test_empty_trace_says_why(trace, options, reason):
    traced = trace("nested.c", options)
    assert traced.graph == ""
    assert re.search(reason, traced.notices)


def test_reading_says_when_the_filters_leave_nothing(trace):
    assert uktrace("replay -t 1m -d", trace("nested.c").path).notices


def test_pattern_that_matches_nothing_is_reported(trace):
    traced = trace("nested.c", "-F b -N no_such_function")
    assert "no_such_function" in traced.notices
    assert traced.counts["b"] == 1


def test_every_pattern_that_matches_nothing_is_reported_once(trace):
    traced = trace("nested.c", "-F main -F mian@depth=1 -T absent@depth=1 -H hidden -C c -C caller "
                   "-T b@trace_of,depth=1 -L absent.c@hide")
    assert re.findall(r"(-. '.*') matches no .*?(?:`(.*)`.*)?$", traced.notices, re.M) == [
        ("-F 'mian'", "main"), ("-T 'absent'", ""), ("-H 'hidden'", ""), ("-C 'caller'", ""),
        ("-T 'b@trace_of'", "trace_off"), ("-L 'absent.c'", "")]


@pytest.mark.parametrize("options", ["", "-g"])
def test_a_trigger_on_a_function_that_is_never_shown_is_no_mistake(trace, options):
    traced = trace("nested.c", f"-N a -T c@depth=1 -T c@trace -H c {options}")
    assert "matches no" not in traced.notices and traced.counts["main"] == 1


def test_live_reports_an_unmatched_color_once(build):
    assert uktrace("-T absent@color=red", build("nested.c")).notices.count("'absent'") == 1


@pytest.mark.parametrize("options", [
    "", on_bpf("--probes=classic"), "--no-libcall",
])
def test_time_is_spent_in_the_function_that_spent_it(trace, options):
    report = trace("sleeps.c", f"--no-sched {options}").report
    assert report["inline_sleep"].self >= 0.2
    assert report["library_sleep"].total >= 0.2
    assert report["library_sleep" if options == "--no-libcall" else "usleep"].self >= 0.2
    assert report["main"].total >= 0.4


def test_report_says_when_probes_dominate():
    """In a new recording, a rival for the processor could dominate instead."""
    path = TESTS / "recordings/version-2-costly-probes.data"
    assert "--net subtracts it" in uktrace("report -d", path).notices
    assert uktrace("report --net -d", path).notices == ""


@bpf_only
def test_net_subtracts_what_probes_cost(trace):
    traced = trace("puppet.c", "-F work", input="work 50000\n", repeatable=False)
    net = parse_report(traced.show("report --net"))
    assert net["step"].calls == 50000
    rows = json.loads(traced.show("report --format=json -f on-cpu"))
    [running] = [row["on-cpu"] / 1e9 for row in rows if row["function"] == "work"]
    assert traced.report["work"].total - (net["work"].total or 0) > running / 5


def test_report_is_silent_about_probes_that_cost_little(trace):
    traced = trace("sleeps.c")
    assert "--net" not in str(uktrace("report -d", traced.path))
    assert parse_report(traced.show("report --net"))["usleep"].total >= 0.19

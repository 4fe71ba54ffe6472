"""Time whose switches were dropped or lost is never shown as time on a CPU."""

import json
import re
import signal
import time
from pathlib import Path

import pytest

from harness.attaching import attached
from harness.commands import FAVOURED, UKTRACE, run, uktrace, wait_until
from harness.puppet import puppet
from harness.tracing import Recording
from harness.users import AS_USER, install

SLEEP = 0.4  # seconds
UNITS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}


def serve(program, stopped=None):
    """Gives the CPU time of one request. `stopped` is a recorder that misses its work."""
    if stopped:
        stopped.send_signal(signal.SIGSTOP)
    program.ask("")
    time.sleep(SLEEP / 4)
    if stopped:
        stopped.send_signal(signal.SIGCONT)
    time.sleep(SLEEP)
    return int(program.ask(""))


def row_of(recording, function):
    rows = json.loads(recording.show("report --format=json -f total,on-cpu,blocked,queued"))
    [row] = (row for row in rows if row["function"] == function)
    return row


def nanoseconds(pattern, text):
    found = re.findall(pattern.replace("TIME", r"([\d.]+) +(ns|us|ms|s)\b"), text)
    return [float(number) * UNITS[unit] for number, unit in found]


def check_views(recording, cpu_time):
    """Gives the row of request()."""
    most = cpu_time + SLEEP / 2 * 1e9
    row = row_of(recording, "request")
    assert row["on-cpu"] < most
    assert row["on-cpu"] + row["blocked"] + row["queued"] + row.get("unknown", 0) == row["total"]
    answer = " ".join(recording.show("explain request").split())
    assert max(nanoseconds("on a CPU for TIME", answer) + nanoseconds("TIME ran in", answer)) < most
    lines = recording.show("replay -f on-cpu -F request -D 1 --no-event")
    assert max(nanoseconds("TIME", lines), default=0) < most
    return row


def test_mark_of_a_dropped_function_does_not_end_a_sleep(build):
    with puppet(FAVOURED, build("missing_waits.c:burst")) as program, \
            attached(f"-p {program.pid}", under=FAVOURED, blemished=True) as attachment:
        cpu_time = serve(program, attachment.process)
    assert "the overhead budget dropped hot" in attachment.trace.replay
    assert check_views(attachment.trace, cpu_time)["blocked"] >= SLEEP * 1e9


def test_being_renamed_does_not_end_a_sleep(build, record):
    with puppet(UKTRACE, record, build("missing_waits.c:renamed")) as program:
        cpu_time = serve(program)
        assert program.finish().status == 0
    assert check_views(Recording(), cpu_time)["blocked"] >= SLEEP * 1e9


def test_long_wait_is_kept_after_the_budget_thinned_short_ones(build):
    with puppet(UKTRACE, "record --engine=bpf --max-overhead 0.5 --no-libcall",
                build("missing_waits.c:switching")) as program:
        cpu_time = serve(program)
        assert program.finish().status == 0
    recording = Recording()
    assert "waits under 0.1 ms, from" in recording.show("info")
    row = check_views(recording, cpu_time)
    assert row["blocked"] >= SLEEP * 1e9 and "unknown" not in row
    assert "ran or waited" not in recording.show("explain request")
    recording.show("dump --format=pprof -o profile")
    top = run("go tool pprof -top -unit=ns -nodefraction=0 -sample_index=cpu profile").output
    cumulative = int(re.search(r"(\d+)ns +\S+%  request", top)[1])
    assert cumulative == row_of(recording, "request")["on-cpu"]


def test_sleep_that_outlasts_a_thinned_recording_is_reported(build):
    with puppet(build("missing_waits.c:switching")) as program, \
            attached(f"-p {program.pid} --no-libcall --max-overhead 0.5") as attachment:
        program.ask("")
        wait_until(lambda: "State:\tS" in Path(f"/proc/{program.pid}/status").read_text())
    assert "waits under 0.1 ms, from" in attachment.trace.show("info")
    result = uktrace(f"replay --sched --event-full -d attached.data --tid {program.pid}")
    assert "left out most waits under" in result.notices
    last = [line for line in result.output.splitlines() if "linux:sched" in line][-1]
    assert "linux:sched-out: asleep in read pipe:" in last


def test_time_whose_switches_found_no_room_is_unknown(build, record):
    with puppet(UKTRACE, record, "--no-libcall", build("missing_waits.c:switching")) as program:
        cpu_time = serve(program, program.process)
        assert program.finish().status == 0
    recording = Recording(blemished=True)
    assert "LOST" in recording.replay
    check_views(recording, cpu_time)
    assert row_of(recording, "main")["unknown"] >= SLEEP * 1e9
    assert "switches are missing" in uktrace("report -f on-cpu").notices


def test_loss_is_marked_in_a_task_that_sleeps_to_the_end(build):
    with puppet(build("missing_waits.c:switching")) as program, \
            attached(f"-p {program.pid} --no-libcall --max-overhead off",
                     blemished=True) as attachment:
        attachment.process.send_signal(signal.SIGSTOP)
        program.ask("")
        wait_until(lambda: "State:\tS" in Path(f"/proc/{program.pid}/status").read_text())
        attachment.process.send_signal(signal.SIGCONT)
    assert "LOST" in attachment.trace.show(f"replay --no-event --tid {program.pid}")


def test_time_whose_perf_records_were_lost_is_unknown(build, home):
    with puppet(AS_USER, "bin/uktrace record --no-libcall",
                install(build("missing_waits.c:switching"), "bin")) as program:
        cpu_time = serve(program, program.process)
        assert program.finish().status == 0
    assert check_views(Recording(blemished=True), cpu_time)["unknown"] >= SLEEP * 1e9


def test_sleep_that_has_left_the_ring_is_unknown(build, record):
    uktrace(record, "--ring 32K --snapshot-on 'handle>1s'", build("flight.c:slow_call_in_a_flood"))
    row = row_of(Recording("uktrace.data.1"), "handle")
    assert row["on-cpu"] < row["total"] / 4 < row["unknown"]


@pytest.mark.parametrize("options", ["", "--max-overhead off"])
def test_attaching_to_threads_that_are_preempted_in_futex(build, options):
    with puppet(build("missing_waits.c:preempted_in_futex")) as program:
        program.ask("")
        result = uktrace(f"record --no-libcall --duration .1 -p {program.pid}", options)
    assert result.status == 0
    assert "wake_for_ever" in Recording(blemished=True).replay

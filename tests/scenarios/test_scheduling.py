"""What the scheduler's tracepoints say of each wait."""

import re

from harness.commands import started


def waits_in(recording, function):
    """The lines of the sleeps inside a function."""
    text = recording.show(f"replay --sched -F {function}")
    return [line for line in text.splitlines() if "woken by" in line and "uktrace" not in line]


def test_timer_is_the_waker_whichever_task_it_interrupts(trace):
    waits = waits_in(trace("kernel_work.c:naps_beside_a_busy_thread"), "nap")
    sleeps = [wait for wait in waits if "clock_nanosleep" in wait]
    assert len(sleeps) >= 15  # a timer may be due before its task has left
    assert all("woken by timer" in wait for wait in sleeps)


def test_wait_has_its_kernel_stack(trace):
    replay = trace("kernel_work.c:naps_beside_a_busy_thread").show("replay --sched -F nap")
    assert re.search(r"kernel stack: schedule < do_nanosleep < .*sys_clock_nanosleep", replay)
    assert "bpf" not in replay


def test_loopback_packet_leads_to_its_sender(trace):
    wait = waits_in(trace("kernel_work.c:over_loopback"), "ask")[-1]
    assert re.search(r"in read 127\.0\.0\.1:\d+ .* woken by .* in answer", wait), wait


def test_untraced_rival_is_not_named(trace, tmp_path):
    secret = tmp_path / "hush-hush"
    secret.symlink_to("/bin/sh")
    with started("taskset 1", secret, ["-c", "while :; do :; done"]):
        recording = trace("kernel_work.c:busy", "-H clock_gettime", under="taskset 1")
    replay = recording.show("replay --sched")
    assert "pre-empted" in replay and "hush" not in replay


def test_no_sched_records_no_wait(trace):
    assert "linux:sched" not in trace("sleeps.c", "--no-sched").show("replay")

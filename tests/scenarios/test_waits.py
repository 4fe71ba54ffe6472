"""Waits in replay and report, and the explain command."""

import csv
import json
import re
import tempfile

import pytest

from harness.commands import FAVOURED, uktrace
from harness.programs import WORKLOADS
from harness.targets import varies

MILLISECOND = 1_000_000
UNITS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}
SPLIT = "-f total,on-cpu,blocked,queued"


def table(recording, options):
    return json.loads(recording.show(f"report --format=json {options}"))


def functions(recording, options=""):
    return {row["function"]: row for row in table(recording, f"{SPLIT} {options}")}


def explain(recording, function=""):
    """The answer on one line, once it has been seen to fit a screen."""
    lines = recording.show(f"explain {function}").splitlines()
    assert len(lines) <= 20 and max(map(len, lines)) < 80, lines
    return " ".join(" ".join(lines).split())


def time_of(answer, sentence):
    found = re.search(rf"([\d.]+) (ns|us|ms|s) {sentence}", answer)
    assert found, answer
    return float(found[1]) * UNITS[found[2]]


def test_a_sleep_is_blocked_until_a_timer(trace):
    recording = trace("waiting.c:sleeping")
    nap = functions(recording)["nap"]
    # Time in a queue before the task gets to sleep counts against the timer.
    assert nap["blocked"] + nap["queued"] >= 49.5 * MILLISECOND and nap["blocked"] > nap["on-cpu"]
    [wait] = (row for row in table(recording, "--waits") if row["cause"] == "clock_nanosleep")
    assert (wait["function"], wait["waker"], wait["count"]) == ("nap > usleep", "timer", 1)
    assert re.search(r"linux:schedule: asleep in clock_nanosleep on CPU \d+, blocked [\d.]+ ms, "
                     r"woken by timer, queued .*\n.*kernel stack: .*nanosleep",
                     recording.show("replay --sched"))
    assert "timer" not in recording.show("replay")
    assert "slept in nap > usleep woken by a timer" in explain(recording)


def test_the_parts_add_up_whatever_the_filters(trace):
    recording = trace("waiting.c:mixed")
    whole = functions(recording)
    start = float(re.search(r"([\d.]+) +\|.* descend", recording.show("replay -f time"))[1])
    for options in ("", "--no-sched", "-t 1500us", "-D 2", "-N usleep", "-C nap", "--net",
                    f"-r {start + 0.003:.9f}~{start + 0.04:.9f}", f"--net -r {start + 0.03:.9f}~",
                    "-T nap@trace_off"):
        rows = functions(recording, options)
        assert rows
        for row in rows.values():
            assert row["on-cpu"] + row["blocked"] + row["queued"] == row["total"], (options, row)
            assert max(row["on-cpu"], row["blocked"], row["queued"]) <= row["total"]
        if not re.search("net|-r|-C|-T", options):
            assert rows["descend"] == whole["descend"], options
    assert whole["descend"]["blocked"] + whole["descend"]["queued"] > 8 * MILLISECOND
    assert whole["compute"]["on-cpu"] > 90 * MILLISECOND
    assert whole["linux:schedule"]["on-cpu"] == 0
    for task in table(recording, f"--task {SPLIT}"):
        assert task["on-cpu"] + task["blocked"] + task["queued"] == task["total"]


def test_a_preemption_inside_a_hook_is_no_time_on_a_cpu(trace):
    recording = trace("waiting.c:hurrying", under="taskset 1", repeatable=False)
    hurry = functions(recording)["hurry"]
    assert hurry["on-cpu"] - int(recording.stdout) < hurry["queued"] / 5


def test_replay_splits_each_call(trace):
    text = trace("waiting.c:mixed").show("replay -f duration,on-cpu,blocked,queued")
    rows = [[float(number) * UNITS[unit] for number, unit in re.findall(r"([\d.]+) +(\w+)", line)]
            for line in re.findall(r"^ +(\d.*?) \|", text, re.MULTILINE)]
    assert len(rows) > 20
    for duration, *parts in rows:
        assert len(parts) == 3 and sum(parts) == pytest.approx(duration, rel=0.005, abs=3)


@pytest.mark.engine("bpf")
def test_a_range_inside_a_wait_that_spans_chunks(trace):
    recording = trace("waiting.c:long_sleep")
    _, end = map(float, re.findall(r"([\d.]+) +\|.* usleep", recording.show("replay -f time")))
    middle = f"-r {end - 0.5:.9f}~{end - 0.4:.9f}"
    [wait] = table(recording, f"--waits {middle}")
    assert wait["waker"] == "timer" and wait["total"] == pytest.approx(100 * MILLISECOND, abs=10)
    assert functions(recording, middle)["usleep"]["on-cpu"] == 0


@pytest.mark.parametrize("options, notice, is_known", [
    ("--no-sched", "cannot tell waiting from running", False),
    ("--no-sched-preempt", "lacks pre-emptions", True),
    ("-t 1ms", "lacks waits shorter than its time filter", True),
])
def test_a_recording_says_what_it_cannot_tell(trace, options, notice, is_known):
    recording = trace("waiting.c:sleeping", options)
    assert (functions(recording)["nap"]["blocked"] is not None) == is_known
    for command in f"report {SPLIT}", "report --waits", "explain nap", "replay --sched":
        assert notice in uktrace(command, "-d", recording.path).notices
    assert notice not in uktrace("report -d", recording.path).notices
    assert ("ran or waited" not in explain(recording, "nap")) == is_known


def test_without_privilege_there_are_no_wakers(build):
    under = "setpriv --bounding-set=-bpf,-perfmon,-sys_admin"
    assert uktrace("record", build("waiting.c:sleeping"), under=under).status == 0
    result = uktrace("report --waits --format=json")
    assert "no wake-ups" in result.notices
    assert {"function": "nap > usleep", "cause": "asleep", "waker": None}.items() \
        <= json.loads(result.output)[0].items()


def test_a_lock_is_traced_to_its_holder(trace):
    recording = trace(trace.build(WORKLOADS / "locks.c", "-pthread"))
    for answer in explain(recording, "lookup"), explain(recording, "worker"):
        waited = time_of(answer, r"was blocked [^(]*lookup > pthread_mutex_lock \(futex cache_lock")
        slept = time_of(answer, r"while locks \[\d+\] slept [^[]*flush_cache > usleep")
        assert slept > waited / 4
    assert re.search(r"(^|Also slow: .*| )lookup (took|\()", explain(recording))
    assert not re.search("(main|worker|flusher) took", explain(recording))

    rows = list(csv.reader(recording.show("report --waits --format=csv").splitlines()))
    assert rows[0] == ["#Total time", "Blocked", "Queued", "Waits", "Function", "Cause", "Waker"]
    assert ["lookup > pthread_mutex_lock", "futex cache_lock",
            "locks in flush_cache > pthread_mutex_unlock"] in (row[4:] for row in rows)
    totals = [int(row[0]) for row in rows[1:]]
    assert totals == sorted(totals, reverse=True)


@varies("scenario", "function", "cause", "waker", first=3)
@pytest.mark.parametrize("scenario, function, cause, waker", [
    ("piped", "receive", "read pipe:", "in produce > write"),
    ("relayed", "receive", "read pipe:", "in produce > write"),
    ("over_loopback", "receive", "read 127.0.0.1:", "in produce > write"),
    ("reaping", "reap", "wait4", "as it exited"),
    ("reaping_one_of_two", "reap_one", "wait4", "as it exited"),
    ("ticking", "receive", "read pipe:", "in produce > write"),
    ("signalled", "await_result", "futex result_ready", "in solver > pthread_cond_signal"),
    ("joining", "collect", "futex 0x", ""),
    ("reading_locked", "query", "futex table_lock", "pthread_rwlock_"),
])
def test_a_wait_is_traced_to_the_work(trace, scenario, function, cause, waker):
    answer = explain(trace(f"waiting.c:{scenario}"), function)
    assert f"({cause}" in answer and re.search(rf"woken by waiting \[\d+\] .*{waker}", answer)
    assert time_of(answer, r"while waiting \[\d+\] ran [^[]*compute") > 40 * MILLISECOND


def test_a_childs_end_is_no_reason_for_a_sleep(trace):
    answer = explain(trace("waiting.c:sleeping_past_a_child"), "nap")
    assert "slept in nap > usleep woken by a timer" in answer
    assert "exited" not in answer and "restart" not in answer


def test_every_view_has_the_child_wake_its_parent(trace):
    recording = trace("waiting.c:reaping")
    assert re.search(r"woken by waiting \[\d+\] as it exited", recording.show("replay --sched"))
    assert [row["waker"] for row in table(recording, "--waits") if row["cause"] == "wait4"] \
        == ["waiting as it exited"]


def test_a_signal_is_named_with_its_sender(trace):
    assert "woken by timer with SIGALRM" in trace("waiting.c:ticking").show("replay --sched")


def test_a_stop_is_the_programs_own(trace):
    answer = explain(trace("waiting.c:stopping"), "halt")
    assert time_of(answer, "was stopped in halt > raise") > 25 * MILLISECOND


def test_a_deadlock_is_named(trace):
    answer = explain(trace("waiting.c:deadlocked"), "from_the_left")
    assert re.search(r"\(futex right_lock\) never got the lock, which waiting \[\d+\] held .*"
                     r"\(futex left_lock\) never got the lock, which .* held: a deadlock", answer)


def test_a_timeout_is_traced_to_the_locks_holder(trace):
    answer = explain(trace("waiting.c:timing_out"), "give_up")
    assert "never got the lock" in answer and "deadlock" not in answer
    assert re.search(r"while waiting \[\d+\] (ran|waited for a CPU)[^[]*compute", answer)


@pytest.mark.parametrize("scenario", ["reaping", "reaping_late"])
def test_a_new_task_is_queued_until_its_first_turn(trace, scenario):
    lines = trace(f"waiting.c:{scenario}").show("replay --sched -f tid").splitlines()
    first = next(line for line in lines if line[:10] != lines[1][:10] and line != lines[0])
    assert "(pre-empted)" in first


def test_a_futex_has_its_name_in_the_source(trace):
    causes = {row["cause"] for row in table(trace("named_locks.cc"), "--waits")}
    assert {"futex store::table_lock", "futex store::local_lock::guard"} <= causes


def test_many_small_waits_add_up(trace):
    answer = explain(trace("waiting.c:chatty"), "converse")
    assert re.search(r"was blocked \d\d+ times in converse > receive > read", answer)
    assert time_of(answer, r"while waiting \[\d+\] ran [^[]*answer") > 50 * MILLISECOND


def test_an_fsync_is_named_with_its_file(trace):
    with tempfile.NamedTemporaryFile(dir="/var/tmp") as file:  # which is no tmpfs
        recording = trace("waiting.c:syncing", args=[file.name], under=FAVOURED)
    waits = [row for row in table(recording, "--waits") if row["cause"] == f"fsync {file.name}"]
    assert waits and not any("waiting" in (row["waker"] or "") for row in waits)
    assert "in save > fsync (fsync /var/tmp/tmp" in explain(recording, "save")


def test_a_queue_is_traced_to_the_thread_that_had_the_cpu(trace):
    answer = explain(trace("waiting.c:pinned", under=FAVOURED), "compute")
    assert time_of(answer, "waited for a CPU") > 50 * MILLISECOND
    assert time_of(answer, r"while waiting \[\d+\] ran [^[]*hogger > hog") > 30 * MILLISECOND


def test_the_offender_is_the_busy_request_and_not_the_idle_loop(trace):
    answer = explain(trace("waiting.c:serving", under=FAVOURED))
    assert answer.startswith("handle took") and "of 20 calls" in answer
    assert time_of(answer, "in handle > compute") > time_of(answer, r"in handle > parse \(3 calls")
    assert not re.search("(main|event_loop|helper|await_job|await_events) took", answer)


@pytest.mark.engine("mcount")
@pytest.mark.parametrize("command, message", [
    ("explain absent", "has no call of 'absent'"),
    ("explain '('", "bad pattern"),
    ("explain nap -r ~1ns", "in these tasks at this time"),
    ("explain -D 2", "does not apply to explain"),
    ("report --waits --task", "--waits is a table of its own"),
    ("replay --sched --no-sched", "leave one out"),
    ("report --waits --no-sched", "leave one out"),
])
def test_refusals(trace, command, message):
    result = uktrace(command, "-d", trace("waiting.c:sleeping").path)
    assert result.status == 1 and message in result.notices

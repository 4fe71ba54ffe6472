"""What `explain` makes of samples and the stacks of waits, where no probe shows the slow call."""

import contextlib
import os
import re

import pytest

from harness.attaching import attached
from harness.commands import read_until, started, uktrace, wait_until

NO_PROBES = "--no-libcall -P unused"
IDLERS = (r"\b(main|serve_events|worker|take_job|dispatch|housekeeper|read_request|take_turns|"
          r"pthread_mutex_lock) took")


def explain(function="", data="attached.data"):
    """The answer on one line, once it has been seen to fit a screen."""
    result = uktrace(f"explain -d {data} {function}")
    lines = result.output.splitlines()
    assert len(lines) <= 20 and max(map(len, lines)) < 80, lines
    assert "empty" not in result.notices
    return " ".join(" ".join(lines).split())


def sleeps_of(pid):
    with open(f"/proc/{pid}/status") as status:
        return int(re.findall(r"^voluntary_ctxt_switches:\s+(\d+)", status.read(), re.MULTILINE)[0])


def ticks_of(pid):
    with open(f"/proc/{pid}/stat") as stat:
        return sum(map(int, stat.read().rpartition(")")[2].split()[11:13]))


def let_it_serve(pid):
    """Until it has gone round its loop often, or has run for a while."""
    sleeps, ticks = sleeps_of(pid), ticks_of(pid)
    wait_until(lambda: sleeps_of(pid) > sleeps + 40 or ticks_of(pid) > ticks + 20)


@pytest.fixture
def recorded(build):
    @contextlib.contextmanager
    def record(scenario, options=NO_PROBES):
        with started(build(f"stalling.c:{scenario}", "-O2 -pthread")) as server:
            try:
                read_until(server.stdout.fileno(), b"ready\n")
                with attached(f"-p {server.pid}", options, blemished=True):
                    yield server
            finally:
                server.kill()
    return record


def stall(server):
    os.write(server.stdin.fileno(), b"!")
    read_until(server.stdout.fileno(), b"done\n")


def stall_under_load(server):
    let_it_serve(server.pid)
    stall(server)
    let_it_serve(server.pid)


@pytest.mark.parametrize("scenario", ["event_loop", "pool", "connections", "followers"])
def test_a_stuck_request_is_told_from_idling(recorded, scenario):
    with recorded(scenario) as server:
        stall_under_load(server)
    answer = explain()
    assert re.match(r"(handle|run_command|ask_backend) took about \d", answer), answer
    assert "estimated from stacks" in answer and not re.search(IDLERS, answer)
    assert re.search(r"slept in [^[]*ask_backend > usleep woken by a timer", answer), answer


def test_a_request_that_outlasts_the_recording(recorded):
    with recorded("hung_pool") as server:
        let_it_serve(server.pid)
    answer = explain()
    assert re.match(r"\w+ took at least \d", answer) and not re.search(IDLERS, answer), answer
    assert "await_lost_reply > read" in answer


def test_one_slow_command_of_a_saturated_loop(recorded):
    with recorded("saturated_loop") as server:
        stall_under_load(server)
    answer = explain()
    assert answer.startswith("list_keys took about ") and not re.search(IDLERS, answer), answer
    assert re.search(r"under [\w >]*handle > run_command", answer)
    assert "ran in list_keys > match_key (estimated from samples)" in answer
    assert explain("list_keys").startswith("list_keys took about ")
    assert "has no call of 'ask_backend'" in uktrace("explain -d attached.data ask_backend").stderr


def test_the_only_request_of_a_quiet_loop(recorded):
    with recorded("quiet_loop") as server:
        stall(server)
    answer = explain()
    assert re.search(r"ran in [\w >]*list_keys > match_key", answer), answer
    assert not re.search(IDLERS, answer)


def test_a_probed_call_that_covers_the_stall_is_exact(recorded):
    with recorded("event_loop", "--no-libcall -P serve_events -P handle") as server:
        stall_under_load(server)
    answer = explain()
    assert re.match(r"handle took [\d.]+ m?s in \S+ \[\d+\], the worst of \d+ ", answer), answer
    assert "slept in handle > run_command > ask_backend > usleep" in answer
    assert not re.search(IDLERS, answer)


def test_an_idle_server_has_no_stall(recorded):
    with recorded("quiet_loop"):
        pass
    answer = explain()
    assert answer.startswith("No call stands out") and " took " not in answer, answer
    assert re.search(r"taken for idling: .*serve_events > epoll_wait", answer), answer


def test_a_loop_that_is_just_busy_shows_where_it_ran(recorded):
    with recorded("saturated_loop") as server:
        let_it_serve(server.pid)
    answer = explain()
    assert f"The busiest task was stalling [{server.pid}]" in answer, answer
    assert "get_key" in answer and "send_reply" in answer and not re.search(IDLERS, answer)


def test_a_waiter_comes_first_and_its_holder_keeps_what_is_particular(recorded):
    with recorded("deep_holder") as server:
        stall(server)
    answer = explain()
    assert re.match(rf"\w+ took [^[]*\[{server.pid}\].* update_row > pthread_mutex_lock "
                    r"\(futex row_lock\).* while stalling \[\d+\] was blocked in "
                    r"[^[]*sleep_in_query", answer), answer
    assert not re.search("log_writer|checkpointer", answer)


def test_a_lock_that_is_never_released_shows_both_sides(recorded):
    with recorded("held_forever") as server:
        tasks = os.listdir(f"/proc/{server.pid}/task")
        sleeps = sum(map(sleeps_of, tasks))
        wait_until(lambda: sum(map(sleeps_of, tasks)) > sleeps + 10)
    answer = explain()
    assert re.search(r"alter_table.* > \w*rwlock.* hold_table", answer), answer
    assert "log_writer" not in answer


def test_a_launched_programs_samples_fill_its_probed_calls(trace):
    recording = trace("stalling.c:batch", "--sample --no-libcall -P handle", flags="-O2 -pthread")
    for answer in explain(data=recording.path), explain("handle", recording.path):
        assert re.match(r"handle took \d.* of 2000 calls", answer), answer
        assert "ran in handle > run_command > list_keys > match_key (estimated from" in answer

"""The memory through which the mcount runtime reaches the recorder."""

import contextlib
import os
import re
import signal
import time
from pathlib import Path

import pytest

from harness.commands import TIMEOUT, UKTRACE, uktrace, wait_until, with_mounts
from harness.puppet import puppet, recorded_so_far
from harness.targets import soak, unsanitized, varies
from harness.tracing import Recording

MEGABYTE = 1 << 20
MORE_THAN_FITS = 3_000_000


def segments(program):
    """The System V segments that the program's recorder made."""
    names, *rows = map(str.split, Path("/proc/sysvipc/shm").read_text().splitlines())
    every = (dict(zip(names, map(int, row))) for row in rows)
    return [segment for segment in every if segment["cpid"] == program.process.pid]


@pytest.fixture
def program(build):
    """A traced puppet, which must leave no shared memory behind."""
    Path("shm").mkdir()
    with puppet(with_mounts("mount --bind shm /dev/shm"), UKTRACE, "record --engine=mcount",
                build("puppet.c")) as running:
        assert segments(running)
        yield running
    wait_until(lambda: not segments(running))
    assert list(Path("shm").iterdir()) == []


@contextlib.contextmanager
def stopped(program):
    program.process.send_signal(signal.SIGSTOP)
    yield
    program.process.send_signal(signal.SIGCONT)


def lost_records(replay):
    return sum(map(int, re.findall(r"LOST (\d+)", replay)))


def test_program_runs_on_past_a_stopped_recorder_and_the_loss_is_marked(program):
    with stopped(program):
        assert program.ask(f"work {MORE_THAN_FITS}") == "0"
    wait_until(lambda: program.ask("mark") and recorded_so_far("mark"))
    assert program.finish().status == 0
    recording = Recording(options="-N step", blemished=True)
    missing = MORE_THAN_FITS - Recording(blemished=True).counts["step"]
    assert 0 < 2 * missing <= lost_records(recording.replay) + 1
    assert "work(); /* end not observed */" in recording.replay
    assert recording.graph.paths["main/obey/mark"]


def test_loss_is_marked_in_a_task_that_ends_while_the_recorder_is_stopped(program):
    with stopped(program):
        assert [program.ask(order) for order in (f"work {MORE_THAN_FITS}", "thread")] == ["0", "0"]
        program.process.stdin.close()
        assert program.answer() == "finished"
    assert program.process.wait(TIMEOUT) == 0
    replay = Recording(options="-N step", blemished=True).replay
    assert lost_records(replay) and "no room for this task" in replay


def test_job_that_is_stopped_and_continued_as_a_whole_loses_nothing(program):
    program.tell(f"work {3 * MORE_THAN_FITS}")
    for _ in range(3):
        os.killpg(program.process.pid, signal.SIGSTOP)
        time.sleep(0.4)
        os.killpg(program.process.pid, signal.SIGCONT)
        time.sleep(0.05)
    assert program.answer() == "0"
    assert program.finish().stderr == ""
    assert Recording().counts["step"] == 3 * MORE_THAN_FITS


def test_waiting_program_carries_on_when_the_recorder_is_killed(program):
    program.process.send_signal(signal.SIGSTOP)
    program.tell(f"work {MORE_THAN_FITS}")
    program.process.kill()
    assert program.answer() == "0"
    assert [program.ask(order) for order in (f"work {MORE_THAN_FITS}", "thread", "fork")] == \
        ["0", "0", "0"]
    assert program.finish().stdout == "finished\n"


@pytest.mark.parametrize("scenario, options, mark", [
    ("loads_library", "-P .@liblibrary", "libraries changed while uktrace was not answering"),
    ("runs_program", "", "it ran a program while uktrace was not answering"),
    ("makes_call", "-T step@backtrace", "the stack could not be"),
])
def test_request_to_a_stopped_recorder_is_given_up_and_marked(build, scenario, options, mark):
    with puppet(UKTRACE, "record --engine=mcount", options, build(f"requests.c:{scenario}"),
                build.library("library.c")) as program:
        with stopped(program):
            assert program.ask("go") == "done"
        assert program.finish().status == 0
    assert mark in Recording().show("replay")


@varies("threads", "calls")
@pytest.mark.parametrize("threads, calls", [(1, 4_000_000), (64, 64_000), (1000, 4000)])
def test_busy_threads_lose_no_call(build, threads, calls):
    result = uktrace("record --engine=mcount", build("many-threads.c"), [threads, calls])
    assert (result.output, result.stderr) == (f"ok {threads * calls}\n", "")
    assert Recording().counts["work"] == threads * calls


@unsanitized
@soak
def test_threads_beyond_the_room_run_on_and_are_marked(build):
    result = uktrace("record --engine=mcount", build("many-threads.c"), "3900 600")
    assert result.output == f"ok {3900 * 600}\n" and "no room" in result.notices
    # One that finds room at last, as the others exit, has its loss counted instead.
    replay = Recording(options="-N work", blemished=True).replay
    refused = len(re.findall(r"no room for this task|LOST 12\d\d records", replay))
    assert 0 < refused < 100
    assert Recording(options="-F work").counts["work"] == (3900 - refused) * 600


def test_killed_program_has_its_last_calls_in_the_trace(program):
    program.ask("work 10")
    program.kill()
    assert program.process.wait(TIMEOUT) == 128 + signal.SIGKILL
    assert Recording().graph.paths["main/obey/work/step"] == 10


@soak
@pytest.mark.parametrize("order", ["thread", "fork"])
def test_thousand_short_tasks_are_complete_and_reuse_memory(program, order):
    for total in range(200, 1001, 200):
        assert {program.ask(order) for _ in range(200)} == {"0"}
        wait_until(lambda: recorded_so_far("mark") == total)
    [segment] = segments(program)
    assert segment["rss"] < 8 * MEGABYTE  # half of what a block for each task would take
    assert program.finish().status == 0
    _, *tasks = Recording().tasks
    assert [task.counts["mark"] for task in tasks] == 1000 * [1]

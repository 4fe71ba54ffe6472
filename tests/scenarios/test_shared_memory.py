"""The memory through which the mcount runtime reaches the recorder."""

import contextlib
import select
import signal
from pathlib import Path

import pytest

from harness.commands import TIMEOUT, UKTRACE, wait_until, with_mounts
from harness.puppet import puppet, recorded_so_far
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
def waiting_for_room(program):
    def is_full():
        [segment] = segments(program)
        return segment["rss"] > 0.9 * segment["size"]

    program.process.send_signal(signal.SIGSTOP)
    program.tell(f"work {MORE_THAN_FITS}")
    wait_until(is_full)
    assert not select.select([program.process.stdout], [], [], 0.5)[0]
    yield
    assert program.answer() == "0"


def test_program_waits_for_a_stopped_recorder_and_nothing_is_lost(program):
    with waiting_for_room(program):
        program.process.send_signal(signal.SIGCONT)
    result = program.finish()
    assert (result.status, result.stdout, result.stderr) == (0, "finished\n", "")
    assert Recording().counts["step"] == MORE_THAN_FITS
    assert "lost" not in Recording().show("info")


def test_waiting_program_carries_on_when_the_recorder_is_killed(program):
    with waiting_for_room(program):
        program.process.kill()
    assert [program.ask(order) for order in (f"work {MORE_THAN_FITS}", "thread", "fork")] == \
        ["0", "0", "0"]
    assert program.finish().stdout == "finished\n"


def test_killed_program_has_its_last_calls_in_the_trace(program):
    program.ask("work 10")
    program.kill()
    assert program.process.wait(TIMEOUT) == 128 + signal.SIGKILL
    assert Recording().graph.paths["main/obey/work/step"] == 10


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

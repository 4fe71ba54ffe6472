"""The kernel files of a uftrace recording, made up here: only guests may turn ftrace on."""

import random
from pathlib import Path

import pytest

from harness.commands import run, uktrace
from harness.graph import parse_tasks
from harness.kernel_files import ENTRY, EXIT, INNER, LOST_SOME, OUTER, TICK, add_kernel_files, page

FOLDER = Path("uftrace.data")


@pytest.fixture
def first_call(build):
    """Makes a recording that claims to have kernel files; gives the time and task of main()."""
    run("uftrace record --no-event --no-libcall", build("nested.c", "-pg")).output
    return add_kernel_files(FOLDER)


@pytest.fixture
def migrated(first_call):
    time, task = first_call
    (FOLDER / "kernel-cpu1.dat").write_bytes(
        page(time, task, [(EXIT, OUTER, 0), (ENTRY, OUTER, 0), (ENTRY, INNER, 1), (TICK, 7, 0)]))
    (FOLDER / "kernel-cpu0.dat").write_bytes(
        page(time + 4, task + 1, [(ENTRY, INNER, 0)]) +
        page(time + 5, task, [(EXIT, INNER, 1), (EXIT, OUTER, 0)]))


def first_lines(options=""):
    [graph] = parse_tasks(uktrace("replay -d uftrace.data", options).output).values()
    return [line.strip() for line in str(graph).splitlines()]


def test_frames_and_events_of_all_processors_are_merged(migrated):
    assert first_lines()[:7] == ["main() {", "outer() {", "inner() {", "/* clock:tick (count=7) */",
                                 "} /* inner */", "} /* outer */", "a() {"]


def test_loss_is_marked(first_call):
    time, task = first_call
    (FOLDER / "kernel-cpu0.dat").write_bytes(
        page(time, task, [(ENTRY, OUTER, 0)]) + page(time + 5, task, [(EXIT, INNER, 0)], LOST_SOME))
    assert first_lines()[1:4] == ["outer(); /* end not observed */",
                                  "/* GAP: events of the kernel were lost */", "a() {"]


def test_damaged_kernel_files_never_crash_the_reader(migrated):
    chance = random.Random(1)
    for _ in range(60):
        file = chance.choice(sorted(FOLDER.glob("k*")))
        intact = file.read_bytes()
        data = bytearray(intact)
        for _ in range(3):
            data[chance.randrange(len(intact.rstrip(b"\0")[:1500]))] = chance.randrange(256)
        file.write_bytes(data)
        assert uktrace("replay -d uftrace.data").status == 0, file
        file.write_bytes(intact)

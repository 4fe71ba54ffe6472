"""A real recording, cut at any byte or with any byte changed, gives what is intact and says so."""

import os
import random
import re
import struct
from pathlib import Path
from typing import NamedTuple

import pytest

from harness.commands import uktrace
from harness.graph import seconds
from harness.targets import soak

FILE_HEADER, CHUNK_HEADER = 12, 48
CATALOG, EVENTS = 1, 2
ROUNDS = int(os.environ.get("UKTRACE_MUTATIONS", 40))
COMMANDS = ["report", "graph", "dump", "dump --chrome", "dump --flame-graph", "report --task",
            "info", "explain", "html -o page.html", "replay --net"]


class Chunk(NamedTuple):
    start: int
    end: int
    type: int
    task: int
    first_time: int
    last_time: int


def chunks_of(data):
    start = FILE_HEADER
    while start < len(data):
        type, size, task, first, last = struct.unpack_from("<4xH2xI4xI4xQQ", data, start)
        yield Chunk(start, start + CHUNK_HEADER + size, type, task, first, last)
        start += CHUNK_HEADER + size


def timed_calls(path):
    """When each call that has a duration ended, and that duration; and the warnings."""
    result = uktrace("replay --kernel-full --no-merge --no-args -f duration,time -d", path)
    rows = re.findall(r"^ *([\d.]+ +\w+) +(\d+)\.(\d{9}) \| *}", result.output, re.MULTILINE)
    return {(int(whole + fraction), duration) for duration, whole, fraction in rows}, result.notices


class Sample:
    def __init__(self, path):
        self.data = Path(path).read_bytes()
        self.chunks = list(chunks_of(self.data))
        self.calls, _ = timed_calls(path)
        self.start = min(chunk.first_time for chunk in self.chunks if chunk.type == EVENTS)

    def places(self, chance):
        """Each chunk's header and payload are as likely as any other's, whatever their sizes."""
        ends = [self.chunks[0], self.chunks[1], self.chunks[-2], self.chunks[-1]]
        for chunk in [*ends, *ends, *chance.choices(self.chunks, k=ROUNDS - 8)]:
            middle = chunk.start + CHUNK_HEADER
            yield chunk, chance.randrange(*chance.choice([(chunk.start, middle),
                                                          (middle, chunk.end)]))

    def begun_inside(self, calls):
        """With the mark of a ring's start lost, older calls show the true time that they began."""
        return {(end, duration) for end, duration in calls
                if (end, duration) in self.calls or end - seconds(duration) * 1e9 >= self.start}

    def calls_outside(self, chunks):
        spans = [(chunk.first_time, chunk.last_time) for chunk in chunks if chunk.type == EVENTS]
        return {call for call in self.calls if not any(a <= call[0] <= b for a, b in spans)}


@pytest.fixture(params=["", "--ring 32K"])
def sample(request, build, record):
    options = "-k -A fibonacci@arg1 -R fibonacci@retval -A dlopen@arg1/s"
    assert uktrace(record, options, request.param, build("survivor.c"), "100").status == 0
    replay = uktrace("replay").output
    assert all(each in replay for each in ["fibonacci(6)", "linux:schedule", "sys_", "in_thread"])
    sample = Sample("uktrace.data")
    assert len(sample.calls) > 200
    return sample


def assert_names(notices, kind, byte):
    assert re.search(rf"{kind}: .*\bbyte {byte}\b", notices), notices


def assert_other_command_names(chance, kind, byte):
    result = uktrace(chance.choice(COMMANDS), "-d broken")
    assert result.status == 0, result.stderr
    assert_names(result.notices, kind, byte)


@soak
def test_cut_anywhere(sample):
    chance = random.Random(1)
    for chunk, at in sample.places(chance):
        Path("broken").write_bytes(sample.data[:at])
        calls, notices = timed_calls("broken")
        lost = [each for each in sample.chunks if each.start >= chunk.start]
        assert sample.calls_outside(lost) <= calls <= sample.calls, at
        assert "damaged" not in notices
        assert_names(notices, "incomplete", at)
        assert_other_command_names(chance, "incomplete", at)


@soak
def test_byte_changed_anywhere(sample):
    chance = random.Random(2)
    for chunk, at in sample.places(chance):
        data = bytearray(sample.data)
        data[at] ^= chance.randrange(1, 256)
        Path("broken").write_bytes(data)
        calls, notices = timed_calls("broken")
        assert sample.calls_outside([chunk]) <= sample.begun_inside(calls) <= sample.calls, at
        assert_names(notices, "damaged", chunk.start)
        assert_other_command_names(chance, "damaged", chunk.start)


def test_only_the_files_header_is_fatal(build):
    uktrace("record", build("nested.c"))
    whole = Path("uktrace.data").read_bytes()
    for at in range(FILE_HEADER):
        for data in whole[:at], whole[:at] + bytes([whole[at] ^ 0x40]) + whole[at + 1:]:
            Path("broken").write_bytes(data)
            result = uktrace("replay -d broken")
            assert result.status == 1 and re.search("header|version", result.notices)
    Path("broken").write_bytes(whole[:8] + b"\1" + whole[9:])
    assert_names(uktrace("replay -d broken").notices, "damaged", 8)


def test_functions_whose_names_are_lost_are_not_added_up(build):
    uktrace("record --no-sched", build("nested.c"))
    data = bytearray(Path("uktrace.data").read_bytes())
    data[FILE_HEADER + CHUNK_HEADER + 20] ^= 1
    Path("broken").write_bytes(data)
    intact, broken = (sorted(line[:38] for line in uktrace("report -d", path).output.splitlines())
                      for path in ("uktrace.data", "broken"))
    assert broken == intact

"""The data file."""

import random
import shutil
import stat
from pathlib import Path

import pytest

from harness.commands import uktrace, with_mounts
from harness.tracing import Recording


def test_recording_is_one_private_file(build, record, tmp_path):
    assert uktrace(record, build("nested.c")).status == 0
    [file] = tmp_path.iterdir()
    assert (file.name, file.stat().st_mode) == ("uktrace.data", stat.S_IFREG | 0o600)


def test_previous_recording_is_kept_as_old(build, tmp_path):
    for function in "a", "b", "c":
        assert uktrace("record -D 1 -F", function, build("nested.c")).status == 0
    assert {file.name: Recording(file).graph for file in tmp_path.iterdir()} == {
        "uktrace.data": "c();", "uktrace.data.old": "b();"}


def test_recording_reads_without_the_program(trace, build, tmp_path):
    program = Path(shutil.copy(build("nested.c"), tmp_path))
    traced = trace(program)
    program.unlink()
    assert traced.graph.paths["main/a/b/c/leaf"] == 1


def test_reading_needs_no_privilege(trace):
    unprivileged = "setpriv --bounding-set=-bpf,-perfmon,-sys_admin,-sys_ptrace"
    assert "leaf();" in uktrace("replay -d", trace("nested.c").path, under=unprivileged).output


def record_steps(trace):
    return trace("puppet.c", input="work 100000\n", repeatable=False).path


def test_recording_is_compressed(trace):
    assert record_steps(trace).stat().st_size < 8 * 100000


def test_truncated_recording_reads_as_far_as_it_goes_and_says_so(trace):
    file = record_steps(trace)
    file.write_bytes(file.read_bytes()[:file.stat().st_size * 3 // 4])
    assert 0 < Recording(file).counts["step"] < 100000
    assert uktrace("report -d", file).notices


def test_damage_anywhere_is_noticed_or_harmless(trace):
    file = trace("shapes.c").path
    whole, intact = file.read_bytes(), uktrace("replay -d", file)
    chance = random.Random(1)
    for place in chance.sample(range(len(whole)), 60):
        flipped = whole[place] ^ 1 << chance.randrange(8)
        file.write_bytes(whole[:place] + bytes([flipped]) + whole[place + 1:])
        result = uktrace("replay -d", file)
        assert result.status < 128, place
        assert result == intact or result.notices, place


def test_full_disk_does_not_harm_the_program(build, record):
    Path("small").mkdir()
    result = uktrace(record, "-d small/data", build("puppet.c"), input="work 200000\n",
                     under=with_mounts("mount -t tmpfs -o size=16k none small"))
    assert result.stdout.endswith("\n0\nfinished\n")
    assert "No space left" in result.notices
    assert result.status != 0


@pytest.mark.parametrize("command", ["replay", "report", "info"])
@pytest.mark.parametrize("content", [None, b"", b"not a recording, but long enough to be one" * 9])
def test_what_is_no_recording_is_refused(command, content):
    if content is not None:
        Path("uktrace.data").write_bytes(content)
    result = uktrace(command)
    [line] = result.stderr.splitlines()
    assert line.startswith("uktrace: ") and "uktrace.data" in line
    assert 0 < result.status < 128

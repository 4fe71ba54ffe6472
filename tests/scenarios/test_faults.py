"""Whatever happens to the recorder, the program finishes, nothing is left, and the trace reads."""

import contextlib
import ctypes
import os
import random
import re
import shutil
import signal
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.commands import (FAVOURED, UKTRACE, finish, read_until, started, uktrace,
                              wait_until, with_mounts)
from harness.puppet import Puppet, puppet
from harness.receiver import receiver
from harness.targets import soak, unsanitized, varies

pytestmark = unsanitized

BPF_CALL = {"x86_64": 321, "aarch64": 280}[os.uname().machine]
GET_NEXT_ID = {"prog": 11, "map": 12, "link": 31}


def read_or_nothing(path):
    with contextlib.suppress(OSError):
        return path.read_text()
    return ""


def bpf_objects(pid):
    text = "".join(map(read_or_nothing, Path(f"/proc/{pid}/fdinfo").iterdir()))
    return {(kind, int(id)) for kind, id in re.findall(r"^(prog|map|link)_id:\s+(\d+)", text, re.M)}


def exists(kind, id):
    """Asks without taking a reference, which could keep the object alive."""
    request = ctypes.create_string_buffer(struct.pack("II", id - 1, 0), 12)
    failed = ctypes.CDLL(None).syscall(BPF_CALL, GET_NEXT_ID[kind], request, 12)
    return not failed and struct.unpack_from("II", request)[1] == id


def has_segment(creator):
    names, *rows = map(str.split, Path("/proc/sysvipc/shm").read_text().splitlines())
    return any(int(row[names.index("cpid")]) == creator for row in rows)


def code_is_as_in_its_files(pid):
    maps = Path(f"/proc/{pid}/maps").read_text()
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for *numbers, path in re.findall(r"^(\w+)-(\w+) r-xp (\w+) \S+ \d+ +(/.*)", maps, re.M):
            start, end, offset = (int(number, 16) for number in numbers)
            with open(path, "rb") as file:
                original = os.pread(file.fileno(), end - start, offset)
            if "libm" not in path and os.pread(memory.fileno(), len(original), start) != original:
                return False
    return True


class Fault:
    """Made just before something befalls a recorder."""

    def __init__(self, recorder):
        self.recorder = recorder
        self.objects = bpf_objects(recorder.pid)
        self.time = time.monotonic()

    def assert_nothing_is_left(self):
        wait_until(lambda: not any(exists(*each) for each in self.objects))
        wait_until(lambda: not has_segment(self.recorder.pid))

    def assert_trace_reaches_it(self, path):
        replay = uktrace("replay -f time -d", path)
        assert "incomplete" in replay.notices and "damaged" not in replay.notices
        assert max(map(float, re.findall(r"(\d+\.\d{9}) \|", replay.output))) > self.time - 1


def assert_runs_on(program, engine, fault):
    """The mcount engine's patches stay in the code, and do nothing."""
    if engine == "bpf":
        assert fault.objects
        wait_until(lambda: code_is_as_in_its_files(program.pid))
    result = program.finish()
    assert result.stdout == "correct\n"
    fault.assert_nothing_is_left()
    return result


def in_parallel(attempt, seeds):
    """Most of each attempt is waiting."""
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(attempt, seeds))


@soak
def test_recorder_is_killed_at_a_hundred_moments(build, record, engine):
    def attempt(seed):
        with puppet(UKTRACE, record, f"-d {seed}.data", survivor) as program:
            time.sleep(random.Random(seed).random() ** 3 / 5)
            fault = Fault(program.process)
            program.process.kill()
            assert_runs_on(program, engine, fault)
        if Path(f"{seed}.data").exists():
            assert "damaged" not in uktrace(f"info -d {seed}.data").notices

    survivor = build("survivor.c")
    in_parallel(attempt, range(100))
    assert all(name.endswith(".data") for name in os.listdir())


def test_recorder_is_killed_while_it_starts(build, record):
    def attempt(seed):
        with started(UKTRACE, record, f"-d {seed}.data", survivor) as process:
            time.sleep(random.Random(seed).random() * start_up)
            fault = Fault(process)
            process.kill()
            assert re.fullmatch(r"(\d+\ncorrect\n)?", finish(process).stdout)
            fault.assert_nothing_is_left()

    survivor, before = build("survivor.c"), time.monotonic()
    with puppet(UKTRACE, record, survivor):
        start_up = 2 * (time.monotonic() - before)
    in_parallel(attempt, range(10))


@varies("stops_first")
@pytest.mark.parametrize("stops_first", [False, True])
def test_trace_reaches_the_kill_or_the_stop(build, record, engine, stops_first):
    def attempt(seed):
        with puppet(FAVOURED, UKTRACE, record, f"-d {seed}.data", survivor) as program:
            time.sleep(1.1 + random.Random(seed).random() / 2)
            fault = Fault(program.process)
            if stops_first:
                program.process.send_signal(signal.SIGSTOP)
                time.sleep(seed / 8)
            program.process.kill()
            assert_runs_on(program, engine, fault)
        fault.assert_trace_reaches_it(f"{seed}.data")

    survivor = build("survivor.c")
    in_parallel(attempt, range(5))


def test_attached_recorder_is_killed(build):
    def attempt(seed):
        with puppet(survivor) as program, \
                started(FAVOURED, UKTRACE, f"record -d {seed}.data -p {program.pid}") as recorder:
            wait_until(Path(f"{seed}.data").exists)
            time.sleep(1.2 if seed < 2 else random.Random(seed).random() / 4)
            fault = Fault(recorder)
            recorder.kill()
            assert_runs_on(program, "bpf", fault)
        if seed < 2:
            fault.assert_trace_reaches_it(f"{seed}.data")

    survivor = build("survivor.c")
    in_parallel(attempt, range(10))


def assert_gives_up_at_once(program, reason):
    assert re.search(f"({reason}).*runs on", read_until(program.process.stderr.fileno(), b"on\n"))
    wait_until(lambda: "TracerPid:\t0" in Path(f"/proc/{program.pid}/status").read_text())


def test_disk_fills_up(build, record, engine):
    Path("small").mkdir()
    small = with_mounts("mount -t tmpfs -o size=4m none small")
    with puppet(small, FAVOURED, UKTRACE, record, "-d small/data", build("survivor.c")) as program:
        folder = Path(f"/proc/{program.pid}/cwd/small")
        time.sleep(1.2)
        fault = Fault(program.process)
        with pytest.raises(OSError):
            (folder / "filler").write_bytes(bytes(4 << 20))
        assert_gives_up_at_once(program, "No space left")
        shutil.copy(folder / "data", "copy")
        assert assert_runs_on(program, engine, fault).status == 1
    fault.assert_trace_reaches_it("copy")


def test_receiver_goes_away(build, record, engine):
    with receiver("-d in", FAVOURED) as server, \
            started(FAVOURED, UKTRACE, record, server.options, build("survivor.c")) as process:
        program = Puppet(process)
        time.sleep(1.2)
        fault = Fault(process)
        server.process.kill()
        assert_gives_up_at_once(program, "Broken pipe|reset by peer")
        assert assert_runs_on(program, engine, fault).status == 1
    fault.assert_trace_reaches_it("in/uktrace.data")


def test_sender_goes_away(build, record, engine):
    with receiver("-d in", FAVOURED) as server, \
            puppet(FAVOURED, UKTRACE, record, server.options, build("survivor.c")) as program:
        time.sleep(1.2)
        fault = Fault(program.process)
        program.process.kill()
        assert_runs_on(program, engine, fault)
        assert "ended early" in server.says()
        assert uktrace("record -d next", server.options, "true").status == 0
    fault.assert_trace_reaches_it("in/uktrace.data")

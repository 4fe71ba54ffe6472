"""The kernel files of a uftrace recording, made up here: only guests may turn ftrace on."""

import random
import struct
from pathlib import Path

import pytest

from harness.commands import run, uktrace
from harness.graph import parse_tasks

FOLDER = Path("uftrace.data")
COMMON = ("unsigned short common_type", 2), ("unsigned char common_flags", 1), \
    ("unsigned char common_preempt_count", 1), ("int common_pid", 4)
CALL = ("unsigned long func", 8), ("int depth", 4)
ENTRY, EXIT, TICK = 11, 10, 300
OUTER, INNER = 0xffffffff81000100, 0xffffffff81000200
LOST_SOME = 1 << 31


def format_file(path, number, fields, printed):
    text, offset = f"name: {Path(path).name}\nID: {number}\nformat:\n", 0
    for group in COMMON, fields:
        for declaration, size in group:
            text += f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:0;\n"
            offset += size
        text += "\n"
    text += f"print fmt: {printed}\n"
    return f"TRACEFS: events/{path}/format: {len(text)}\n{text}"


def page(time, task, events, flags=0):
    """The events are a nanosecond apart."""
    body = b"".join(struct.pack("<IHHiQi", 1 << 5 | 5, kind, 0, task, value, depth)
                    for kind, value, depth in events)
    return (struct.pack("<QQ", time, len(body) | flags) + body).ljust(4096, b"\0")


@pytest.fixture
def first_call(build):
    """Makes a recording that claims to have kernel files; gives the time and task of main()."""
    run("uftrace record --no-event --no-libcall", build("nested.c", "-pg")).output
    info = bytearray((FOLDER / "info").read_bytes())
    info[16] |= 4
    (FOLDER / "info").write_bytes(info)
    (FOLDER / "kernel_header").write_text(
        "PAGE_SIZE: 4096\nLONG_SIZE: 8\nENDIAN: LE\n" +
        format_file("ftrace/funcgraph_entry", ENTRY, CALL, '"%d", REC->depth') +
        format_file("ftrace/funcgraph_exit", EXIT, CALL, '"%d", REC->depth') +
        format_file("clock/tick", TICK, CALL[:1], '"count=%lu", REC->func'))
    (FOLDER / "kallsyms").write_text(f"{OUTER:x} T outer\n{INNER:x} t inner\t[module]\n")
    [records] = FOLDER.glob("[0-9]*.dat")
    return struct.unpack_from("<Q", records.read_bytes())[0], int(records.stem)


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

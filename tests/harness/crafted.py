"""Writes recordings byte by byte, as docs/file-format.md describes them.

Contents are lists of bytes and of Runs, so that gigabytes take no memory here.
"""

import struct
import zlib
from typing import NamedTuple

CATALOG, EVENTS, END = 1, 2, 3
SECTIONS = "texts modules functions tasks omissions mappings facts images details".split()
CALL, RETURN = 1, 2
BLOCK = 128 << 10


class Run(NamedTuple):
    byte: int
    count: int


def number(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7f | 0x80]) + number(value >> 7)


SAMPLE = number(10 << 1 | 1 << 8) + number(1)  # an instant with values, and its topic


def size_of(parts):
    return sum(part.count if isinstance(part, Run) else len(part) for part in parts)


def sized(parts):
    return [number(size_of(parts)), *parts]


def zstd_frame(parts):
    """Of raw blocks and of run-length blocks."""
    frame = bytearray(b"\x28\xb5\x2f\xfd\x00\x38")
    for part in parts:
        for start in range(0, size_of([part]), BLOCK):
            size, is_run = min(BLOCK, size_of([part]) - start), isinstance(part, Run)
            frame += (size << 3 | is_run << 1).to_bytes(3, "little")
            frame += bytes([part.byte]) if is_run else part[start:start + size]
    return frame + b"\1\0\0"


def chunk(type, parts, task=0, sequence=0, flags=0):
    stored = zstd_frame(parts)
    header = struct.pack("<4sHHIIIIQQI", b"\xf5ukc", type, flags, len(stored), size_of(parts),
                         task, sequence, 0, 0, zlib.crc32(stored))
    return header + struct.pack("<I", zlib.crc32(header)) + stored


def catalog(first=0, sections=SECTIONS, **items):
    return chunk(CATALOG, [part for name in sections for part in
                           [number(first if name in items else 0), *sized(items.get(name, []))]])


def small_catalog(symbol=(b"f",), tasks=1):
    """One function, and tasks that start at the time 0."""
    return catalog(texts=[b"task\0"], modules=[b"program\0\0"],
                   functions=[bytes(4), *symbol, b"\0"], tasks=[Run(0, 5 * tasks)])


def events(operations, task=0, open_frames=0):
    """A task's only chunk. Each operation has one byte, and they are a nanosecond apart."""
    return chunk(EVENTS, [b"\0", number(open_frames), *sized(operations),
                          *sized([Run(1, size_of(operations))]), b"\0"], task, flags=1)


def values(*numbers):
    return b"".join(sized([b"\x17\0" + number(each) + b"\0" for each in numbers]))


def sampled(period, *tasks):
    """A recording of samples. A task is a list of (time, own period or 0, "main;callee")."""
    names = sorted({name for task in tasks for *_, stack in task for name in stack.split(";")})
    texts = [text.encode() + b"\0" for text in ["/bin/program", *names]]
    chunks = [catalog(sections=[*SECTIONS, "properties"], texts=texts,
                      facts=[b"exe image\0/bin/program\0sample clock\0user time only\0"],
                      tasks=[b"\0" + 2 * number(100 + i) + b"\0\0" for i in range(len(tasks))],
                      properties=[b"\4" + number(period) + b"\0\0"])]
    for index, task in enumerate(tasks):
        times = [number(now - before) for (before, *_), (now, *_) in zip([(0,), *task], task)]
        lists = [values(0, 0, 4, 0, own, 0, 0,
                        *(field for name in reversed(stack.split(";"))
                          for field in (1, 2 + names.index(name), 16 + 16 * names.index(name))))
                 for _, own, stack in task]
        chunks.append(chunk(EVENTS, [b"\0\0", *sized([SAMPLE] * len(task)), *sized(times), b"\0",
                                     *sized(lists)], index, flags=1))
    return recording(*chunks, version=3)


def recording(*chunks, version=2):
    return b"".join([b"\x89uktrace", struct.pack("<I", version), *chunks,
                     chunk(END, [], sequence=version)])

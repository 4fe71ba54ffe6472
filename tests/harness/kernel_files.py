"""The kernel files of a uftrace recording, made up: only guests may turn ftrace on."""

import struct
from pathlib import Path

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


def add_kernel_files(folder):
    """All but the pages. Gives the time and the task of the first call."""
    info = bytearray((folder / "info").read_bytes())
    info[16] |= 4
    (folder / "info").write_bytes(info)
    (folder / "kernel_header").write_text(
        "PAGE_SIZE: 4096\nLONG_SIZE: 8\nENDIAN: LE\n" +
        format_file("ftrace/funcgraph_entry", ENTRY, CALL, '"%d", REC->depth') +
        format_file("ftrace/funcgraph_exit", EXIT, CALL, '"%d", REC->depth') +
        format_file("clock/tick", TICK, CALL[:1], '"count=%lu", REC->func'))
    (folder / "kallsyms").write_text(f"{OUTER:x} T outer\n{INNER:x} t inner\t[module]\n")
    [records] = folder.glob("[0-9]*.dat")
    return struct.unpack_from("<Q", records.read_bytes())[0], int(records.stem)

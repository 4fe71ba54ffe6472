"""Recordings for the tests of the exports, and a way to export them."""

import json
import struct
from pathlib import Path

from harness.commands import run, uktrace

ODD_NAME = "</script><b>"
ODD_ARGUMENT = r'"</script><b>&amp;]]>\xff""'
LOST_RECORD = 2 | 5 << 3


def export(recording, command, name="exported"):
    result = uktrace(command, "-d", recording, "-o", name)
    assert (result.status, result.stdout) == (0, ""), result.stderr
    return Path(name).resolve()


def report(recording, options=""):
    """For each function, its total time, self time and calls."""
    rows = json.loads(uktrace("report --format=json -d", recording, options).output)
    return {row["function"]: (row["total"], row["self"], row["call"]) for row in rows}


def lose_records(folder):
    """Puts a mark of seven lost records in place of a return of the first thread."""
    file = min(folder.glob("[0-9]*.dat"), key=lambda path: -path.stat().st_size)
    records = list(struct.iter_unpack("<QQ", file.read_bytes()))
    at = next(i for i in range(len(records) // 2, len(records)) if records[i][1] & 3 == 1)
    records[at] = records[at][0], LOST_RECORD | 7 << 16
    file.write_bytes(b"".join(struct.pack("<QQ", *record) for record in records))


class Recordings:
    """Makes each recording of exported.c once. Tests must not change them."""

    def __init__(self, build, folder):
        self.build, self.folder = build, folder
        self.program = folder / "exported"
        run("objcopy", [f"--redefine-sym=odd_name={ODD_NAME}"], build("exported.c", "-g -pthread"),
            self.program).output

    def own(self, *arguments, engine="bpf"):
        path = self.folder / "-".join([engine, *arguments])
        if not path.exists():
            uktrace(f"record --engine={engine} -A script.@arg1/s -R script.@retval/i32",
                    "-d", path, self.program, *arguments).output
        return path

    def imported(self):
        """uftrace's own, with a loss and an end that was not observed."""
        path = self.folder / "uftrace.data"
        if not path.exists():
            run("uftrace record -d", path, self.build("exported.c", "-pg -pthread")).output
            lose_records(path)
        return path

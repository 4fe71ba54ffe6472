"""What is within a limit of docs/file-format.md is read, and what is past it refused, in 1 GB."""

import json
import re
import struct
from pathlib import Path

import pytest

from harness.commands import run, uktrace
from harness.crafted import (CALL, CATALOG, EVENTS, RETURN, Run, catalog, chunk, events, recording,
                             small_catalog)
from harness.kernel_files import TICK, add_kernel_files, format_file, page
from harness.programs import compile_to
from harness.targets import soak, unsanitized

pytestmark = unsanitized

MIB = 1 << 20
CHUNK, DEPTH, NAME, TASKS = 256 * MIB, 1 << 21, MIB, 1 << 22
IN_A_GIGABYTE = ["prlimit", "--as=1000000000"]
COMMANDS = ["replay", "report", "graph", "dump --chrome", "info", "explain", "html -o page.html"]
FOLDER = Path("uftrace.data")


def read(command, *chunks, **options):
    Path("crafted").write_bytes(recording(*chunks, **options))
    return uktrace(command, "-d crafted", under=IN_A_GIGABYTE)


def calls_of(result):
    return {row["function"]: row["call"] for row in json.loads(result.output)}


def assert_refused(result, excess):
    assert result.status == 1, result.stderr
    assert re.fullmatch(rf"uktrace: \S+ has {excess}.*, which is past uktrace's limit; .+\n",
                        result.stderr)


def nested(depth, task=0):
    return events([Run(CALL, depth), Run(RETURN, depth)], task)


PAST = {
    "events": ("a chunk of more than 256 MiB",
               [small_catalog(), chunk(EVENTS, [Run(0, CHUNK + 1)])]),
    "catalog": ("a chunk of more than 256 MiB", [chunk(CATALOG, [Run(0, 2**32 - 1)])]),
    "calls": ("calls more than 2097152 deep", [small_catalog(), nested(DEPTH + 1)]),
    "open frames": ("calls more than 2097152 deep",
                    [small_catalog(), events([Run(CALL, 10**8)], open_frames=10**8)]),
    "symbol": ("a name of more than 1 MiB", [small_catalog([Run(65, NAME + 1)])]),
    "text": ("a name of more than 1 MiB", [catalog(texts=[Run(65, 250 * MIB), b"\0"])]),
    "build id": ("a name of more than 1 MiB",
                 [catalog(modules=[b"program\0", Run(65, NAME + 1), b"\0"])]),
    "tasks": ("more than 4194304 tasks", [small_catalog(tasks=TASKS + 1)]),
}


@soak
@pytest.mark.parametrize("excess, chunks", PAST.values(), ids=PAST)
def test_past_a_limit(excess, chunks):
    for command in COMMANDS:
        result = read(command, *chunks)
        assert_refused(result, excess)
        assert result.stdout == "" and not Path("page.html").exists()


@soak
@pytest.mark.parametrize("section", ["texts", "modules", "facts", "mappings", "details"])
def test_catalog_that_is_too_large(section):
    items = {"texts": [b"\0"], "modules": [bytes(2)], "functions": [bytes(5)],
             section: [Run(0, 240 * MIB)]}
    assert_refused(read("info", catalog(**items)), "more than 512 MiB of names")


@soak
@pytest.mark.parametrize("operations", [
    [bytes([CALL, RETURN] * 500), Run(RETURN, 100 * MIB)], [Run(CALL, DEPTH)],
], ids=["large", "deep"])
def test_small_file_whose_tasks_would_all_be_in_memory(operations):
    chunks = [events(operations, task) for task in range(20)]
    assert_refused(read("replay -D 1", small_catalog(tasks=20), *chunks), "far more data in use")


def test_deepest_stack():
    assert calls_of(read("report --format=json", small_catalog(), nested(DEPTH))) == {"f": DEPTH}


def test_longest_name():
    result = read("report --format=json", small_catalog([Run(65, NAME)]), nested(1))
    assert calls_of(result) == {"A" * NAME: 1}


@soak
def test_most_tasks():
    result = read("report --format=json", small_catalog(tasks=TASKS), nested(2, TASKS - 1))
    assert calls_of(result) == {"f": 2}


def doubling_types():
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    return "1pIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in digits)


def doubling_tuples():
    digits, symbol, last = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", \
        "INvC1a1fTuuE", 8
    for _ in range(40):
        back = f"B{digits[(last - 1) // 62]}{digits[(last - 1) % 62]}_"
        symbol, last = f"{symbol}T{back}{back}E", len(symbol)
    return f"_R{symbol}E"


@pytest.mark.parametrize("style", ["simple", "full"])
@pytest.mark.parametrize("symbol", [
    "_Z1f" + doubling_types(), doubling_tuples(), "_Z1fI" + "P" * 16000 + "iEvv",
    "_Z1fI" + "1aI" * 5000 + "iEvv", "_Z" + "Z" * 16000, "_Z1fI" + "P" * 900000 + "iEvv",
], ids=["types", "tuples", "pointers", "templates", "locals", "longest"])
def test_symbol_that_cannot_be_spelt_out(symbol, style):
    result = read(f"report --format=json --demangle={style}", small_catalog([symbol.encode()]),
                  nested(1))
    assert calls_of(result) in ({symbol: 1}, {"f": 1})


@pytest.mark.parametrize("command", COMMANDS)
def test_newer_format(command):
    result = read(command, small_catalog(), nested(1), version=4)
    assert (result.status, result.stdout) == (1, "")
    assert result.stderr == ("uktrace: crafted has format version 4, and this uktrace reads up to "
                             "3; use a newer uktrace\n")


@pytest.mark.parametrize("pattern", [
    "((a{999}){999}){999}", "(" * 30000, "a?" * 40000,
], ids=lambda pattern: pattern[:20])
def test_pattern_that_is_too_large(pattern):
    result = read(["report", "-F", pattern], small_catalog(), nested(1))
    assert result.status == 1 and "bad pattern" in result.stderr


def test_pattern_that_backtracks_without_end(tmp_path):
    source = tmp_path / "long.c"
    source.write_text(f"void {'a' * 60}_b(void) {{}} int main(void) {{ {'a' * 60}_b(); }}")
    assert uktrace("record", compile_to(tmp_path / "long", source, "-O0")).status == 0
    result = uktrace("report --format=json -N", ["^(a+)+$"], under=IN_A_GIGABYTE)
    assert result.notices.count("backtracks too much") == 1
    assert calls_of(result)["a" * 60 + "_b"] == 1


@pytest.mark.parametrize("pattern", [
    "^(" + "|".join(f"name_{i}" for i in range(2000)) + "|f)$", "^(a*)*f?[]{(+[:alpha:]]{0,200}$",
    "|".join(f"^name_{i}$" for i in range(500)) + "|f", r"\bf\b(::.*)?\{?",
    "(|)(\\1\\1)*", "^" + "(a?|b?)" * 40, "(\\b|\\B){30}", "f{1,32767}", "f" + "+" * 40,
    "(()*)*" * 30,
], ids=lambda pattern: pattern[:20])
def test_large_but_ordinary_pattern(pattern):
    result = read(["report", "--format=json", "-F", pattern], small_catalog(), nested(1))
    assert calls_of(result) == {"f": 1}


@pytest.fixture
def old(build):
    """Makes a uftrace.data, and gives the file of its task."""
    run("uftrace record --no-event --no-libcall", build("nested.c", "-pg")).output
    [records] = FOLDER.glob("[0-9]*.dat")
    return records


def read_old(command="report"):
    return uktrace(command, "-d", FOLDER, under=IN_A_GIGABYTE)


def append(name, lines):
    with open(FOLDER / name, "a") as file:
        file.writelines(lines)


@soak
def test_imported_tasks(old):
    append("task.txt", (f"TASK tid={number}\n" for number in range(2**20 + 1)))
    assert_refused(read_old(), "more than 1048576 tasks")


@soak
def test_imported_depth(old):
    time, word = struct.unpack_from("<QQ", old.read_bytes())
    old.write_bytes(b"".join(struct.pack("<QQ", time, word + (depth << 6))
                             for depth in range(DEPTH + 1)))
    assert_refused(read_old(), "calls more than 2097152 deep")


def test_imported_name(old):
    append("nested.sym", ["0000000000000001 T " + "A" * (NAME + 1)])
    assert_refused(read_old(), "a name of more than 1 MiB")


@pytest.mark.parametrize("name", ["info", "task.txt", "nested.sym", "events.txt"])
def test_imported_line(old, name):
    with open(FOLDER / name, "a") as file:
        file.truncate(300 * MIB)
    assert_refused(read_old(), "a line of more than 8 MiB")


@soak
def test_imported_sessions_that_share_a_large_map(old):
    append("sid-0000000000000001.map", ["1-2 /library\n"] * 20000)
    append("task.txt", ['SESS pid=1 sid=1 exename="a"\n'] * 20000)
    assert_refused(read_old(), "more than 512 MiB of names")


@soak
def test_imported_rules(old):
    append("info", ["argspec:" + "(ab){4000}@arg1;" * 20000])
    assert_refused(read_old(), "more than 512 MiB of names")


@soak
@pytest.mark.parametrize("printed", ['"%d", 1 / (REC->func - 7)', '"%2000000000d", REC->func'])
def test_imported_format_that_is_a_trap(old, printed):
    time, task = add_kernel_files(FOLDER)
    append("kernel_header", [format_file("clock/trap", 301, [("unsigned long func", 8)], printed)])
    (FOLDER / "kernel-cpu0.dat").write_bytes(page(time, task, [(TICK, 7, 0), (301, 7, 0)]))
    replay = read_old("replay").output
    assert all(each in replay for each in ["clock:tick (count=7)", "clock:trap", "} /* main */"])

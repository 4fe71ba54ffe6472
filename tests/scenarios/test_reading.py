"""The commands that show a recording of our own, and option files."""

import json
import re
from pathlib import Path

import pytest

from harness.commands import uktrace
from harness.targets import unsanitized, varies


@pytest.fixture
def recorded(build):
    assert uktrace("record --no-event -F main", build("nested.c")).status == 0


def test_graph_merges_calls_by_path(recorded):
    assert uktrace("graph -f none").output.splitlines()[2:] == [
        "(1) nested", "(1) main", " +-(1) a", " |  +-(1) b", " |  | (1) c", " |  | (1) leaf",
        " |  | ", " |  +-(1) leaf", " | ", " +-(1) getpid", ""]


def test_graph_takes_options_behind_its_function(recorded):
    output = uktrace("graph leaf -f none").output
    assert re.findall(r"\[\d\] (\w+)", output) == "main a leaf main a b c leaf".split()
    assert output.endswith("\n(2) leaf\n\n")


def test_chrome_events_pair_up_even_if_the_program_never_returns(build):
    uktrace("record", build("compared.c:children"))
    events, stacks = json.loads(uktrace("dump --format=chrome").output)["traceEvents"], {}
    for event in events:
        if event["ph"] == "B":
            stacks.setdefault(event["pid"], []).append(event["name"])
        elif event["ph"] == "E":
            assert stacks[event["pid"]].pop() == event["name"]
    assert list(stacks.values()) == [[], [], []]


def test_stacks_add_up_to_the_total_time(recorded):
    stacks = uktrace("dump --flame-graph --sample-time=1ns").output.splitlines()
    rows = json.loads(uktrace("report --format=json").output)
    assert rows[0]["function"] == "main"
    assert sum(int(line.split()[-1]) for line in stacks) == rows[0]["total"]


def test_a_recording_does_not_differ_from_itself(recorded):
    rows = uktrace("report --diff uktrace.data").output.splitlines()[7:]
    assert [row.split()[:5] for row in rows] == [["0", "us", "0", "us", "+0"]] * 6


def test_info_lists_symbols_and_tasks(recorded):
    own, imported = uktrace("info --symbols").output.split("Dynamic symbols")
    assert ": never_called (size: " in own and ": getpid (size: " in imported
    assert re.search(r"FS +\[ *\d+\]  nested ", uktrace("info --task").output)


@pytest.mark.parametrize("megabytes", [0, 30])
@unsanitized
def test_peak_memory_is_the_programs_own_or_called_a_bound(record, megabytes):
    uktrace(record, "-k --force dd if=/dev/zero of=/dev/null count=1",
            f"bs={megabytes << 20 or 1}").output
    kilobytes, bound = re.search(r"max rss +: (\d+) KB(.*)", uktrace("info").output).groups()
    assert bound == ("" if megabytes else " or less")
    assert megabytes << 10 < int(kilobytes) < 35 << 10


def test_outside_events_fall_into_place(recorded):
    time = re.search(r"([\d.]+) \| +a\(", uktrace("replay -f time").output)[1]
    Path("log").write_bytes(f"\ufeff{time} second\033\r\n\r\n# none\r\n0.5\tfirst\r\n".encode())
    assert uktrace("replay -f none -D 2 --extern log").output.splitlines()[:4] == [
        "/* external-data: first */", "main() {", "  a() {", "/* external-data: second? */"]


def test_live_can_report_and_keep_its_recording(build):
    output = uktrace("--report --record -d kept -s func -F b", build("nested.c")).output
    assert uktrace("report -s func -d kept").output in output
    assert uktrace("replay -d kept").output in output


@pytest.mark.parametrize("text", [
    "-F a -D 2 -f none", "\ufeff# filters\r\n\r\n-F a  # why\r\n\t--depth=2\r\n-f none\r\n",
    "-F '^(a|x y)$'\r-D \"2\"\r-f\rnone", "replay --opt-file more -f none",
])
def test_option_files(recorded, text):
    Path("options").write_bytes(text.encode())
    Path("more").write_text("-F a\n-D 2\n")
    command = "--opt-file options" if "replay" in text else "replay --opt-file options --no-comment"
    assert uktrace(command, "--no-comment").output == "a() {\n  b();\n  leaf();\n}\n"


def test_an_option_file_can_name_the_program(build):
    Path("options").write_text(f"-F c -D 1\n{build('nested.c')}\n")
    assert uktrace("--opt-file=options -f none --no-event").output == "c();\n"


@varies("engine")
@pytest.mark.parametrize("command, cause", [
    ("replay --opt-file loop", "without end"), ("replay --opt-file quote", "quote:2"),
    ("replay --opt-file absent", "absent"), ("replay --extern quote", "quote:2"),
    ("replay -T a@explode", "no known action"), ("replay -T a@depth=x", "bad depth"),
    ("replay -T a@colour=red", "unknown action"), ("replay -F a@if:x", "bad condition"),
    ("replay -r 5", "bad time range"), ("replay -r 2ms~1ms", "stops before"),
    ("replay --tid 1", "no task 1"), ("replay --format=csv", "does not apply"),
    ("replay --with-syms .", "its own symbols"), ("report -s speed", "unknown sort key"),
    ("report --avg-self -f total", "leave out -f"), ("graph absent", "absent"),
    ("dump --chrome --graphviz", "exclude each other"), ("dump --sample-time=1us", "flame"),
    ("record -T a@color=red true", "give them to replay"), ("-d file true", "--record"),
])
def test_mistakes_are_named(recorded, command, cause):
    Path("loop").write_text("--opt-file loop")
    Path("quote").write_text("\n-F 'a")
    result = uktrace(command)
    assert (result.status, result.stdout) == (1, "") and cause in result.notices


@pytest.mark.parametrize("option", ["-T a@callsite", "--clock=boot", "--keep-pid", "-b 1M"])
def test_what_the_engines_cannot_do_is_refused_before_the_program_runs(option):
    result = uktrace("record", option, "echo ran")
    assert (result.status, result.stdout) == (1, "") and "not available" in result.notices

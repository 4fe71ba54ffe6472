"""The backtrace action."""

import re

import pytest

from harness.commands import run, uktrace
from harness.programs import PROGRAMS
from harness.targets import varies

FRAME = re.compile(r"/\* #(?P<number>\d+) +(?:(?P<function>\S+)\+)?0x(?P<offset>\w+)"
                   r"(?: \((?P<module>[^)]+)\))?(?: (?P<file>\S+):(?P<line>\d+))? \*/")
SOURCE = (PROGRAMS / "backtraces.c").read_text().splitlines()


def stacks(recording, options=""):
    """The frames above each call that has any."""
    found, frames = [], []
    for line in recording.show(f"replay -f none --no-event {options}").splitlines():
        if frame := FRAME.search(line):
            frames.append(frame)
        elif frames:
            found.append(frames)
            frames = []
    return found


def own(frames):
    """The functions of the program, with a `-` for each run of other frames."""
    names = [frame["function"] if frame["module"] == "backtraces" else "-" for frame in frames]
    return re.sub(r"-( -)+", "-", " ".join(names))


@varies("cc", "flags")
@pytest.mark.parametrize("cc, flags", [("gcc", ""), ("clang", ""), ("gcc", "-O0 -pg"),
                                       ("gcc", "-no-pie -finstrument-functions")])
def test_real_stack_with_untraced_frames(trace, cc, flags):
    traced = trace("backtraces.c:plain", "-U inner -T leaf@backtrace", cc=cc, flags=f"-g {flags}")
    first, second = stacks(traced)
    jumper = " jumper" if flags else ""
    assert own(first) == own(second) == f"leaf inner{jumper} outer main - _start"
    assert first[0]["offset"] == "0" and first[-2]["module"] == "libc.so.6"
    for frame in first:
        if frame["function"] in ("inner", "outer", "main"):
            assert frame["file"].endswith("backtraces.c")
            assert SOURCE[int(frame["line"]) - 1].endswith(f"/* {frame['function']} */")
    assert "inner" not in traced.counts


def test_offsets_are_those_of_the_return_addresses(trace, build):
    program = build("backtraces.c:plain")
    frame = stacks(trace(program, "-T leaf@backtrace"))[0][1]
    code = run("objdump --disassemble=inner --no-show-raw-insn", program).output
    start = int(re.search(r"(\w+) <inner>:", code)[1], 16)
    behind = int(re.search(r"call .*<leaf>\n *(\w+):", code)[1], 16)
    assert (frame["function"], int(frame["offset"], 16)) == ("inner", behind - start)


@pytest.mark.parametrize("function, expected", [
    ("jumper", "jumper outer main - _start"), ("inner", "inner outer main - _start"),
    ("main", "main - _start"), ("getppid", "- main - _start"),
])
def test_however_the_function_is_entered(trace, function, expected):
    frames = stacks(trace("backtraces.c:plain", f"-T {function}@backtrace"))[0]
    assert (frames[0]["function"], own(frames)) == (function, expected)


@pytest.mark.parametrize("scenario, args, expected", [
    ("called_back", [], "leaf compare - main - _start"),
    ("called_back", ["by a signal"], "leaf on_signal - main - _start"),
    ("on_signal_stack", [], "leaf on_signal - interrupt main - _start"),
    ("sandboxed", [], "leaf inner outer main - _start"),
])
def test_hard_places(trace, scenario, args, expected):
    frames, = stacks(trace(f"backtraces.c:{scenario}", "-T leaf@backtrace", args=args))
    assert own(frames) == expected
    assert {frame["module"] for frame in frames} == {"backtraces", "libc.so.6"}


def test_threads_and_children(trace):
    found = stacks(trace("backtraces.c:tasks", "-T leaf@backtrace"))
    assert sorted(map(own, found)) == \
        ["leaf inner worker -"] * 150 + ["leaf inner worker main - _start"] * 50


@varies("frames", "expected")
@pytest.mark.parametrize("frames, expected", [("2", "leaf inner"), ("1:2", "inner outer"),
                                              ("3:", "main - _start")])
def test_skip_and_maximum_when_recording_and_when_replaying(trace, frames, expected):
    option = f"-T leaf@backtrace={frames}"
    whole = trace("backtraces.c:plain", "-T leaf@backtrace")
    part = trace("backtraces.c:plain", option)
    for found in stacks(part), stacks(part, option), stacks(whole, option):
        assert own(found[0]) == expected


@pytest.mark.parametrize("options", ["", "-a"])
def test_thousands_of_backtraces_are_all_whole(trace, options):
    traced = trace("confined.c:measures_signal_stack", f"{options} -T step@backtrace",
                   flags="-O2 -g", repeatable=False)
    assert traced.counts["step"] == len(re.findall(r"#\d+ +main\b", traced.replay)) == 2000


def test_condition(trace):
    assert len(stacks(trace("backtraces.c:plain", "-T leaf@backtrace,if:arg1==2"))) == 1


def test_a_stack_that_is_not_whole_says_so(trace):
    deep = trace("backtraces.c:deep", "-T leaf@backtrace")
    assert len(stacks(deep)[0]) == 256 and "further frames were not recorded" in deep.show("replay")
    deep = trace("backtraces.c:deep", "-T leaf@backtrace=5000")
    assert own(stacks(deep)[0]) == f"leaf {'descend ' * 1001}main - _start"
    broken = trace("backtraces.c:broken", "-T leaf@backtrace")
    assert own(stacks(broken)[0]) == "leaf inner undescribed"
    assert "could not be followed further" in broken.show("replay")


def test_without_a_stored_stack_the_traced_callers_are_listed(trace):
    def listed(recording, action):
        return re.findall(r"/\* (\[.*) \*/", recording.show(f"replay -T leaf@{action}"))

    plain = trace("backtraces.c:plain", "-U inner")
    assert listed(plain, "backtrace") == ["[ 0] main", "[ 1] outer", "[ 2] jumper"] * 2
    assert listed(plain, "backtrace=2:1") == ["[ 1] outer"] * 2
    assert listed(trace("backtraces.c:plain", "-T leaf@backtrace"), "backtrace --no-merge") == []


@pytest.mark.parametrize("frames", ["", "0", "x", "-1:2", "1:0", "1:2:3", ":"])
def test_bad_numbers(frames):
    result = uktrace(f"record -T f@backtrace={frames} true")
    assert result.status and f"bad backtrace '{frames}'" in result.stderr

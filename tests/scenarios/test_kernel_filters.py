"""Frames in the kernel under the filters, when recording and when reading."""

import re

import pytest

from harness.commands import uktrace

PROGRAM = "waiting.c:system_calls"
USER = ["main", "touch", "syscall", "syscall", "syscall"]
INSIDE = ["sys_getppid", "sys_getuid", "sys_getgid"]


def calls(text):
    """The user functions and the system calls; faults and interrupts come and go."""
    names = re.findall(r"\| +(\w+)\(", text)
    return ([name for name in names if not re.match("sys_|page_fault", name)],
            [name for name in names if name.startswith("sys_")])


CASES = [
    ("", USER, INSIDE),
    ("-F sys_getuid@kernel", USER, ["sys_getuid"]),
    ("-F 'get.id@kernel' -F touch", USER[1:4], ["sys_getuid"]),
    ("-F absent@kernel", USER, []),
    ("-N 'sys_getp.*@kernel'", USER, INSIDE[1:]),
    ("-N 'get.*'", USER, INSIDE),
    ("-N touch", ["main", "syscall"], ["sys_getgid"]),
    ("-H .@kernel", USER, []),
    ("-C sys_getuid@kernel", USER[:3], ["sys_getuid"]),
    ("-T sys_getuid@kernel,trace_off", USER[:4], ["sys_getppid"]),
    ("-D 3", USER, ["sys_getgid"]),
    ("--kernel-only", [], INSIDE),
    ("--kernel-full --kernel-skip-out", USER, INSIDE),
]


def test_filters_when_reading(trace):
    recording = trace(PROGRAM, "-k")
    for options, user, kernel in CASES:
        assert calls(recording.show(f"replay {options}")) == (user, kernel), options
    assert "remaining functions" not in recording.show("replay --kernel-full")
    assert "sys_getuid" in recording.show("graph sys_getuid")
    unmatched = uktrace("report -F absent@kernel -d", recording.path)
    assert "matches no kernel frame" in unmatched.notices


@pytest.mark.parametrize("options, user, kernel", [CASES[i] for i in (1, 2, 3, 4, 8, 11)])
def test_filters_when_recording(build, engine, options, user, kernel):
    result = uktrace(f"live --engine={engine} -k", options, build(PROGRAM))
    assert calls(result.output) == (user, kernel)


def test_kernel_full_begins_with_the_loader(trace):
    recording = trace(PROGRAM, "-k")
    before, _, after = recording.show("replay --kernel-full").partition("main()")
    assert {"sys_brk", "sys_openat", "sys_mmap"} <= set(calls(before)[1])
    assert calls(after)[1][-1] == "sys_exit_group"
    assert "sys_openat" in recording.show("report --kernel-full")
    assert "sys_openat" not in recording.show("report")


@pytest.mark.engine("mcount")
def test_a_recording_without_kernel_frames_says_so(trace):
    path = trace(PROGRAM).path
    for options in "-k", "-K 2", "--kernel-full", "-N x@kernel":
        assert "has no kernel frames" in uktrace("replay -d", path, options).notices

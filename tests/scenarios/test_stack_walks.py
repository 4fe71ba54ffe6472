"""A program that walks its own stack sees what it sees untraced. `trace` compares the output."""

import re
import resource
from collections import Counter
from pathlib import Path

import pytest

from harness.commands import run, uktrace
from harness.engines import bpf_only, mcount_only
from harness.programs import PLAIN_OR_INSTRUMENTED
from harness.targets import varies

FRAME_POINTERS = "-fno-omit-frame-pointer"


@varies("cc", "flags", "level")
@mcount_only
@pytest.mark.parametrize("cc, flags", PLAIN_OR_INSTRUMENTED)
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_walks_from_many_places_in_any_build(trace, cc, flags, level):
    traced = trace("stack_walks.c:places", cc=cc, flags=f"{level} {flags}")
    assert traced.stdout.count("ended by") == traced.counts["walk"] == 10


@varies("flags", "options")
@pytest.mark.parametrize("flags, options", [("", ""), ("-static-libgcc", ""), ("", "-l"),
                                            ("", "--no-libcall")])
def test_walks_from_many_places(trace, flags, options):
    traced = trace("stack_walks.c:places", options, flags=flags)
    assert traced.stdout.count("ended by") == traced.counts["walk"] == 10


@varies("cc", "flags", first=2)
@pytest.mark.parametrize("cc, flags", [
    ("gcc", "-O0"), ("gcc", "-O2"), ("gcc", "-O2 -pg"), ("gcc", "-O2 -static-libgcc"),
    ("clang", "-O0 -pg"), ("clang", "-O2"), ("clang", "-O2 -pg"),
])
def test_every_mix_of_calls_and_tail_calls(trace, cc, flags):
    traced = trace("stack_walks.c:chains", cc=cc, flags=flags)
    assert traced.graph.paths["main/first/second/third/fourth/walk"] == 16
    lengths = Counter(len(line.split()) for line in traced.stdout.splitlines())
    # Each tail call takes a frame out of the walk.
    assert [lengths[n] for n in sorted(lengths)] == ([16] if "-O0" in flags else [1, 4, 6, 4, 1])


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_frame_pointers_in_every_mix(trace, cc):
    traced = trace("stack_walks.c:chains", cc=cc, flags=FRAME_POINTERS, args=["pointers"])
    assert len(set(traced.stdout.splitlines())) == 16


@pytest.mark.parametrize("options", ["", "-A load@arg1 -A call@arg1"])
def test_walk_from_a_fault_in_a_probed_instruction(trace, options):
    assert trace("stack_walks.c:faults", options, blemished=True).stdout.count("ended by") == 2


@varies("cc", "flags", "options")
@mcount_only
@pytest.mark.parametrize("cc, flags, options", [
    ("gcc", "-O2", ""), ("gcc", "-O0", "-a"), ("clang", "-Os", "-R .@retval"),
    ("gcc", "-Os -fcf-protection", ""),
])
def test_walk_from_a_signal_after_every_instruction(trace, build, cc, flags, options):
    program = build("stack_walks.c:every_instruction", flags, cc)
    untraced = run(program).output.splitlines()
    traced = trace(program, f"-U on_step -U print_address {options}", repeatable=False,
                   blemished=True).stdout.splitlines()
    assert len(traced) > 2 * len(untraced) > 200
    assert set(traced) <= set(untraced)


def frames_in_core(program):
    core, = Path().glob("core*")
    listing = run("gdb -nx -batch -ex bt", program, core).stdout
    core.unlink()
    return re.findall(r"(?m)^#\d+ +(0x\w+ in \S+)", listing)


@bpf_only
def test_core_dump(build, record):
    program = build("stack_walks.c:faults", "-no-pie")
    if not Path("/proc/sys/kernel/core_pattern").read_text().startswith("core") or \
            not resource.getrlimit(resource.RLIMIT_CORE)[1]:
        # This system leaves no core here. The fault's handler sees the same registers.
        assert uktrace(record, program).output == run(program).output
        return
    dumping = f"prlimit --core={resource.getrlimit(resource.RLIMIT_CORE)[1]}"
    assert run(dumping, program, "die").status == 139
    untraced = frames_in_core(program)
    assert uktrace(record, program, "die", under=dumping).status == 139
    assert frames_in_core(program) == untraced
    assert [frame.split()[-1] for frame in untraced] == ["load", "load", "main"]

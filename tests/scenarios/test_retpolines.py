"""Returns, jumps and calls that are made through retpolines, in a function or outside it."""

import pytest

from harness.commands import TESTS
from harness.targets import varies

pytestmark = varies("cc", "flags", first=2)

PROGRAM = TESTS / "faults/inline-thunks.c"
PLAIN = "-fcf-protection=none"
BUILDS = [
    ("gcc", f"-mindirect-branch=thunk-inline -mfunction-return=thunk-inline {PLAIN}"),
    ("gcc", f"-mindirect-branch=thunk -mfunction-return=thunk {PLAIN}"),
    ("gcc", f"-mindirect-branch=thunk-inline {PLAIN} -fno-plt"),
    ("clang", "-mretpoline -fuse-ld=lld -Wl,-z,retpolineplt"),
    ("clang", "-mretpoline -fuse-ld=lld -Wl,-z,retpolineplt,-z,now -fno-pie -no-pie"),
]
CALLS = {"main": 1, "main/run": 1, "main/run/step": 6, "main/run/step/relay": 6,
         "main/run/step/relay/twice": 3, "main/run/step/relay/thrice": 3, "main/puts": 1}
each_build = pytest.mark.parametrize("cc, flags", BUILDS)


def build_with(build, cc, flags):
    return build(PROGRAM, f"-Dnoipa=noinline {flags}" if cc == "clang" else flags, cc)


@each_build
def test_calls_nest(trace, build, cc, flags):
    assert trace(build_with(build, cc, flags)).graph.paths == CALLS


@each_build
def test_thunks_of_a_stripped_program_are_no_calls(trace, build, cc, flags):
    paths = trace(build_with(build, cc, f"{flags} -s")).graph.paths
    assert sorted((path.count("/"), count) for path, count in paths.items()) == \
        sorted((path.count("/"), count) for path, count in CALLS.items())


@each_build
def test_last_level_is_seen_through_a_retpoline(trace, build, cc, flags):
    paths = trace(build_with(build, cc, flags), "-F step -D 2").graph.paths
    assert paths == {"step": 6, "step/relay": 6}

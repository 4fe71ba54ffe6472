"""Programs built with -fsplit-stack, whose calls go from one segment of stack to another."""

from collections import Counter

import pytest

from harness.commands import TESTS
from harness.engines import bpf_only

NAMES = "main work relay dig leaf sum thrower jumper"
LEVELS = range(1, 14)


def descent(caller, bottom=None):
    paths = Counter(caller + "/dig" * level for level in LEVELS)
    if bottom:
        return paths + Counter([f"{caller}{'/dig' * LEVELS[-1]}/{bottom}"])
    return paths + Counter(f"{path}/leaf" for path in paths)


def work(path):
    relay = Counter([f"{path}/relay"]) + descent(f"{path}/relay")
    return Counter([path, f"{path}/sum"]) + relay + descent(path, "thrower") + relay


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
def test_calls_nest_across_segments(trace, flags):
    traced = trace("split_stacks.cc", flags=f"{flags} -fsplit-stack -fuse-ld=gold -pthread")
    first, second = (task.only(NAMES).paths for task in traced.tasks)
    assert first == Counter(["main", "main/leaf"]) + work("main/work") + descent("main", "jumper")
    assert second == work("work")
    assert "suspended" not in traced.replay and "morestack" not in traced.replay


@bpf_only
def test_static_program_whose_c_library_runs_on_new_segments(trace, build):
    traced = trace(build(TESTS / "faults/split-stack.c", "-static -fsplit-stack -fuse-ld=gold"))
    digs = Counter("main" + "/dig" * level for level in range(1, 42))
    assert traced.graph.only("main dig leaf").paths == \
        Counter(["main"]) + digs + Counter(f"{path}/leaf" for path in digs)

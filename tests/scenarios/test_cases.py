"""The programs in tests/cases, each of which breaks some other tracer."""

import pytest

from harness.cases import Case
from harness.commands import TESTS
from harness.engines import mcount_only
from harness.targets import each_row, varies

CASES = TESTS / "cases"

# For each task, how many calls there are along each path through the functions named here.
PATHS = {
    "close-all-fds.c": [{"main": 1, "main/tidy": 1, "main/tidy/dup": 8, "main/serve": 20000}],
    "cold-part.c": [{"main": 1, "main/check": 8, "main/check/rare": 2}],
    "deep-recursion.c": [{
        **{"main" + "/descend" * depth: 1 for depth in range(3001)},
        "main" + "/descend" * 3000 + "/bottom": 1,
        "main/later": 3,
    }],
    "dlopen-runpath.c": [
        {"main": 1, "main/load": 1, "main/load/dlopen": 1, "main/plug_square": 4},
    ],
    "exception-rethrow.cc": [{
        "main": 1,
        "main/attempt": 6,
        "main/attempt/relay": 6,
        "main/attempt/relay/parse": 6,
        "main/attempt/relay/parse/release": 6,
        "main/attempt/after": 6,
    }],
    "exit-without-return.c": [
        {"main": 1, "main/step": 3, "main/quit": 1},
        {"stage": 1, "stage/last_words": 1},
    ],
    "lock-prefix.c": [{"main": 1, "main/bump": 5, "main/plain": 5}],
    "own-malloc.c": [
        {"main": 1},
        {"begin": 1, "begin/worker": 1, "begin/worker/job": 20},
    ],
    "static.c": [{"main": 1, "main/outer": 3, "main/outer/inner": 6}],
    "ucontext-fibers.c": [{
        "main": 1,
        "main/resume": 10,
        "main/resume/fiber": 2,
        "main/resume/fiber/produce": 8,
        "main/resume/fiber/produce/give_way": 8,
    }],
    "unreadable-string.c": [{"main": 1, "main/span": 4}],
    "vector-registers.c": [
        {"main": 1, **{f"main/{name}": 20000 for name in ("wide", "pair", "scalar", "extended")}},
    ],
}

# Its thread's start routine asks not to be instrumented.
PROFILED_PATHS = {**PATHS, "own-malloc.c": [{"main": 1}, {"worker": 1, "worker/job": 20}]}

each_build = pytest.mark.parametrize("profiled", [
    pytest.param("", id="plain"), pytest.param("-pg", id="pg", marks=mcount_only),
])


@each_row
@varies("profiled")
@each_build
@pytest.mark.parametrize("name", sorted(source.name for source in CASES.glob("*.c*")))
def test_case(trace, name, profiled):
    case = Case(CASES / name)
    traced = case.trace(trace, profiled)
    case.check(traced)
    functions = " ".join(path.rpartition("/")[2] for task in PATHS[name] for path in task)
    paths = (PROFILED_PATHS if profiled else PATHS)[name]
    assert [task.only(functions).paths for task in traced.read_with("--no-args").tasks] == paths


@each_build
def test_frames_that_never_returned_are_listed_for_each_task(trace, profiled):
    traced = Case(CASES / "exit-without-return.c").trace(trace, profiled)
    parent, child = traced.remaining
    assert parent == ["quit", "main"]
    assert child[:2] == ["last_words", "stage"]

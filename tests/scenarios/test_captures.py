"""The rebuilder's output depends on its input alone, so a capture gives the recording again."""

import sys

import pytest

from harness.captures import REBUILD
from harness.commands import TESTS, run
from harness.tracing import Recording

EVERYTHING = "replay --lifecycle --event-full --unwinds -f time,tid,duration"
FAILING_TEST = """
def test_that_fails(trace):
    assert not trace("nested.c").graph.calls
"""


@pytest.mark.parametrize("program, options", [
    ("tasks.c:parallel_threads", ""),
    ("tasks.c:fork_tree", ""),
    ("signals.c:stack_above", ""),
    ("fibers.c", ""),
    ("flow.c:tail_chain", ""),
    ("unwinds.cc:simple", "-D 4"),
    ("waiting.c:sleeping", ""),
    ("arguments.c:scalars", "-a"),
])
def test_capture_gives_the_same_recording(trace, captures, program, options):
    traced = trace(program, options, flags="-O2 -g")
    [capture] = captures.iterdir()
    rebuilt = run(REBUILD, capture, "rebuilt.data")
    assert (rebuilt.status, rebuilt.stderr) == (0, "")
    assert "main(" in traced.show(EVERYTHING)
    assert Recording("rebuilt.data").show(EVERYTHING) == traced.show(EVERYTHING)


def test_capture_of_a_program_that_has_changed_is_refused(trace, build, captures, tmp_path):
    program = tmp_path / "program"
    program.write_bytes(build("nested.c").read_bytes())
    program.chmod(0o755)
    trace(program)
    program.write_bytes(build("fibers.c").read_bytes())
    rebuilt = run(REBUILD, *captures.iterdir(), "rebuilt.data")
    assert rebuilt.status == 1 and "is not as it was when it was traced" in rebuilt.stderr


def test_failed_scenario_says_how_to_replay_its_capture(tmp_path):
    (tmp_path / "test_failing.py").write_text(FAILING_TEST)
    report = run(sys.executable, "-B -m pytest -p conftest -p no:cacheprovider --basetemp=inner",
                 "test_failing.py -k mcount", env={"PYTHONPATH": str(TESTS)}).stdout
    [command] = (line for line in report.splitlines() if line.startswith(str(REBUILD)))
    assert run(command).status == 0
    assert Recording("rebuilt.data").counts["main"] == 1

"""These need Python 3.12 or later with its own tests, so test_debian_13.py runs them."""

import re
from pathlib import Path

import pytest

from harness.commands import run, uktrace
from harness.programs import PROGRAMS
from harness.tracing import Recording, Tracer

PYTHON = Path("/usr/bin/python3")


@pytest.mark.parametrize("tools, calls, mark", [
    ("", (1, 2), None), ("4", (1, 2), None), ("4 2 1 0", (1, 2), None),
    ("3 4", (1, 1), "functions in C are not seen"), ("0 1 2 3 4 5", (0, 1), "its trace ends here")])
def test_program_can_have_any_tool(build, tools, calls, mark):
    trace = Tracer(build, "auto")(PYTHON, args=[PROGRAMS / "python/monitoring.py", *tools.split()],
                                  blemished=bool(mark))
    assert (trace.counts["after"], trace.counts["builtins.len"]) == calls
    assert trace.graph.paths["__main__.<module>/after"] == calls[0]
    assert (mark or "") in trace.replay


def test_cpythons_own_tests_pass_when_traced():
    command = PYTHON, "-m unittest test.test_monitoring"
    untraced, traced = run(*command), uktrace("record --nest-libcall", *command)
    [total] = re.findall(r"^Ran [1-9]\d* tests", untraced.stderr, re.M)
    assert traced.status == 0 and total in traced.stderr, traced.stderr
    assert any("test_" in name for name in Recording(blemished=True).counts)

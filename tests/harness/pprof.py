"""Reads profiles back with Go's pprof."""

import re

from harness.commands import run

PPROF_ROW = re.compile(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+%  (.*)", re.MULTILINE)


def pprof(*arguments):
    result = run("go tool pprof", *arguments)
    assert result.stderr == ""
    return result.output


def top(measure, *profiles):
    """For each function, pprof's cumulative and flat value."""
    unit = "" if measure in ("calls", "samples") else "-unit=ns"
    text = pprof(f"-top -nodefraction=0 -sample_index={measure}", unit, *profiles)
    return {name: (int(total), int(own)) for own, total, name in PPROF_ROW.findall(text)}

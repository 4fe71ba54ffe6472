"""Compiles the programs that the tests trace."""

from pathlib import Path

import pytest

from harness.cache import cached
from harness.commands import TESTS, run, words

PROGRAMS = TESTS / "programs"
WORKLOADS = TESTS.parent / "tools/workloads"
CXX = {"gcc": "g++", "clang": "clang++"}
LEVELS = ["-O0", "-O1", "-O2", "-O3", "-Os"]

# Each way of instrumenting: its flags, and the compilers that have it.
INSTRUMENTATIONS = {
    "pg": ("-pg", "gcc clang"),
    "fentry": ("-pg -mfentry", "gcc clang"),
    "nop-mcount": ("-pg -mnop-mcount -fno-pie -no-pie", "gcc"),
    "functions": ("-finstrument-functions", "gcc clang"),
    "patchable": ("-fpatchable-function-entry=5", "gcc clang"),
    "xray": ("-fxray-instrument -fxray-instruction-threshold=1", "clang"),
}
INSTRUMENTED = [pytest.param(cc, flags, id=f"{cc}-{name}")
                for name, (flags, compilers) in INSTRUMENTATIONS.items()
                for cc in compilers.split()]
PLAIN_OR_INSTRUMENTED = [*(pytest.param(cc, "", id=f"{cc}-plain") for cc in CXX), *INSTRUMENTED]


def compile_to(output, source, *flags, cc="gcc"):
    compiler = CXX[cc] if source.suffix == ".cc" else cc
    output.parent.mkdir(parents=True, exist_ok=True)
    result = run(compiler, "-O2 -I", PROGRAMS, "-o", output, source, *flags)
    assert result.status == 0, result.stderr
    return output


class Builder:
    """Builds each program once. Tests must not change what it returns."""

    def __init__(self, folders):
        self.folders = folders
        self.built = {}

    def __call__(self, program, flags="", cc="gcc", name=None):
        """`program` is FILE in tests/programs, or FILE:SCENARIO to make that function main()."""
        key = program, flags, cc, name
        if key not in self.built:
            file, _, scenario = str(program).partition(":")
            output = self.folders.mktemp("program") / (name or Path(file).stem)
            entry = f"-D{scenario}=main" if scenario else ""
            inputs = PROGRAMS / file, entry, flags
            self.built[key] = cached(output, words(cc, *inputs),
                                     lambda: compile_to(output, *inputs, cc=cc))
        return self.built[key]

    def library(self, file, flags=""):
        return self(file, f"-shared -fPIC {flags}", name=f"lib{Path(file).stem}.so")

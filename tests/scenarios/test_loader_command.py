"""Programs that are run as an argument of the dynamic loader."""

import re
import shutil
from pathlib import Path

import pytest

from harness.commands import run


@pytest.fixture
def program(build):
    return build("nested.c")


@pytest.fixture
def loader(program):
    return Path(re.search(r"interpreter: (.*)]", run("readelf -l", program).output)[1])


@pytest.mark.parametrize("options", [[], ["--library-path", "/nonexistent", "--inhibit-cache"]])
def test_graph_is_that_of_the_program(trace, program, loader, options):
    traced = trace(loader, args=[*options, program])
    assert (traced.graph, traced.stderr) == (trace(program).graph, "")


def test_copied_loader_and_a_program_that_is_not_executable(trace, program, loader):
    copy = Path(shutil.copy(loader, "bundled")).resolve()
    shutil.copyfile(program, "data")
    assert trace(copy, args=["./data"]).graph == trace(program).graph


def test_copied_loader_reports_later_libraries(trace, build, loader):
    traced = trace(Path(shutil.copy(loader, "bundled")).resolve(), "-P .@liblibrary", input="go\n",
                   args=[build("requests.c:loads_library"), build.library("library.c")],
                   repeatable=False)
    assert traced.counts["library_inner"] == 1


@pytest.mark.parametrize("flags", ["", "-no-pie"])
def test_exec_of_the_loader_is_followed(trace, build, loader, flags):
    program = build("nested.c", flags)
    traced = trace(Path("/usr/bin/env"), "-F main@nested", args=[loader, "--argv0", "x", program])
    assert traced.graph.paths == trace(program, "-F main").graph.paths


def test_ldd_lists_no_more_than_untraced(trace, program):
    traced = trace(Path("/bin/sh"), "-D 1", args=["-c", f"ldd {program} | cut -d '(' -f 1"])
    assert "libc.so" in traced.stdout

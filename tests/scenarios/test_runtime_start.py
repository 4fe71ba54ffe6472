"""Programs with another library that is initialised first, as libpthread was."""

import pytest


@pytest.mark.parametrize("program, flags", [("nested.c", ""), ("nested.c", "-no-pie -pg"),
                                            ("ifunc.c", "")])
def test_constructors_are_traced(trace, program, flags):
    first = trace.build.library("first.c", "-Wl,-z,initfirst")
    flags += f" -Wl,--no-as-needed {first} {trace.build.library('library.c')}"
    paths = trace(program, "-P . -P .@libfirst -P .@liblibrary", flags=flags).graph.paths
    assert paths["first_load/first_inner"] == paths["library_load/library_inner"] == 1
    assert paths["main"] == 1

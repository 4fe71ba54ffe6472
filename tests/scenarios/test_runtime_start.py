"""Programs that start in a way that gets ahead of the mcount runtime."""

import pytest

from harness.tracing import Tracer


@pytest.fixture
def with_rival(build):
    libraries = build.library("first.c", "-Wl,-z,initfirst"), build.library("library.c")
    return "-Wl,--no-as-needed " + " ".join(map(str, libraries))


@pytest.mark.parametrize("program, flags", [("nested.c", ""), ("nested.c", "-no-pie -pg"),
                                            ("ifunc.c", "")])
def test_constructors_are_traced_when_another_library_is_initialised_first(build, with_rival,
                                                                           program, flags):
    traced = Tracer(build, "mcount")(program, "-P . -P .@libfirst -P .@liblibrary",
                                     flags=f"{flags} {with_rival}")
    paths = traced.graph.paths
    assert paths["first_load/first_inner"] == paths["library_load/library_inner"] == 1
    assert paths["main"] == 1

"""Programs that drop or remap their code, under the mcount engine."""

import pytest

from harness.commands import UKTRACE, finish, started, uktrace, wait_until
from harness.targets import varies
from harness.tracing import Recording, Tracer

BEFORE = {"before": 1, "before/straddling": 1, "before/apart": 1}
AFTER = {"after": 1, "after/straddling": 1, "after/apart": 1}


@pytest.fixture
def trace(build):
    return Tracer(build, "mcount")


@varies("scenario", first=3)
@pytest.mark.parametrize("scenario", [
    "drops_all", "drops_one_page", "drops_by_syscall", "drops_code_and_data",
    "drops_every_mapping_of_code", "moves_copy", "moves_copy_of_file", "maps_file",
    "maps_one_page_by_syscall", "fills_from_file", "fills_from_copy"])
def test_trace_goes_on(trace, scenario):
    traced = trace(f"remapped.c:{scenario}", "-F before -F after")
    assert (traced.graph.paths, traced.stderr) == (BEFORE | AFTER, "")


def test_instrumented_functions_are_known_in_moved_code(trace):
    traced = trace("remapped.c:moves_copy", "-F after -D 1", flags="-finstrument-functions")
    assert traced.graph.paths == {"after": 1}


def test_trace_goes_on_in_a_library(trace, build):
    traced = trace("remapped.c:drops_library", "-P . -P .@liblibrary -F library_serve",
                   args=[build.library("library.c")])
    assert traced.graph.paths["library_serve/library_inner"] == 1


def test_thread_that_runs_the_code_meanwhile_loses_no_call(trace):
    counts = trace("remapped.c:remaps_under_a_thread").counts
    assert (counts["straddling"], counts["apart"]) == (200_000, 200_000)


@pytest.mark.parametrize("scenario, cause", [
    ("maps_shared_file", "remapped code that could not be patched again, in remapped"),
    ("maps_other_code", "remapped code that could not be patched again, in remapped"),
    ("drops_by_instruction", "dropped or remapped patched code before this, in remapped"),
])
def test_program_lives_and_the_gap_names_the_cause(trace, scenario, cause):
    traced = trace(f"remapped.c:{scenario}", blemished=True)
    assert traced.replay.count("GAP") == 1 and cause in traced.replay
    assert traced.graph.paths["main/before/straddling"] == 1


def test_unseen_drop_is_marked_while_the_program_runs(build):
    program = build("remapped.c:drops_by_instruction")
    with started(UKTRACE, "record --engine=mcount", program, "waits") as process:
        wait_until(lambda: "GAP" in uktrace("replay").stdout)
        assert finish(process).status == 0
    assert "dropped or remapped" in Recording(blemished=True).replay

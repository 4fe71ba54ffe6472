"""Programs that read their own code. Each prints what it read, which tracing must not change."""

import pytest

from harness.commands import TESTS, uktrace
from harness.targets import varies

pytestmark = varies("cc", "flags")

ALONE = "-ffunction-sections -fdata-sections -Wl,--gc-sections -w"
BUILDS = [("gcc", "-O2"), ("gcc", "-O0 -fno-pie -no-pie"), ("clang", "-O2 -fno-pie -no-pie -s"),
          ("clang", "-O0 -s"), ("gcc", "-O2 -fno-pie -no-pie"), ("clang", "-O2 -fPIC -fuse-ld=lld")]
READERS = """load indexed_load biased_load inline_copy library_copy comparison output own_copy
    two_labels through_variable through_result through_table""".split()


@varies("scenario", "cc", "flags", first=3)
@pytest.mark.parametrize("scenario, cc, flags", [
    (scenario, *BUILDS[(i + step) % len(BUILDS)])
    for i, scenario in enumerate(READERS) for step in (0, 3)])
def test_table_is_read_as_it_is_in_the_file(trace, scenario, cc, flags):
    traced = trace(f"data_in_code.c:{scenario}", flags=f"{flags} {ALONE}", cc=cc)
    assert traced.counts["printf"] == 1
    assert "the program reads or copies its bytes" in traced.show("info")


@pytest.mark.parametrize("cc, flags", [BUILDS[0], BUILDS[1]])
@pytest.mark.parametrize("scenario, paths", [
    ("inner_template", {"main/host": 1, "main/host/show": 2}),
    ("behind_own_call", {"main/pushes": 1, "main/pushes/take": 1, "main/pushes/show": 1}),
    ("behind_call", {"main/passes": 1, "main/passes/show": 1}),
])
def test_function_around_data_is_traced(trace, scenario, paths, cc, flags):
    traced = trace(f"data_in_code.c:{scenario}", flags=f"{flags} {ALONE}", cc=cc,
                   blemished=scenario == "behind_call")
    assert {path: traced.graph.paths[path] for path in paths} == paths


@pytest.mark.parametrize("flags", ["-s", "-O0 -s -fno-pie -no-pie", "-fuse-ld=lld -s"])
def test_section_with_bounds_is_known_without_symbols(trace, build, flags):
    assert trace(build(TESTS / "faults/code-template.c", flags)).counts["puts"] == 1


def test_copied_function_is_seen_where_it_is_called(trace):
    traced = trace("data_in_code.c:called_and_copied", flags=ALONE)
    assert traced.graph.paths["main/twice"] == 2
    assert "twice" not in traced.unprobed


@pytest.mark.parametrize("style", ["planned", "classic"])
def test_no_probe_style_touches_data(build, style):
    program = build("data_in_code.c:library_copy", ALONE)
    plan = uktrace(f"record --engine=bpf --probes={style} --dry-run", program).output
    assert "\ntable:" not in plan and "# not probed: table" in plan


def test_address_stored_through_a_free_frame_register_is_no_read(trace):
    traced = trace("data_in_code.c:in_a_structure", flags=ALONE)
    assert traced.counts["handler"] == 1

"""Code and programs that a patch or the runtime could break."""

from pathlib import Path

import pytest

from harness import random_switches
from harness.engines import mcount_only
from harness.graph import parse_info
from harness.programs import compile_to
from harness.targets import soak, unsanitized, varies


@varies("cc", "seed", "flags")
@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("seed, flags", list(enumerate(["-O2", "-O2 -s", "-Os", "-O2 -s -no-pie"])))
def test_switch_tables_lead_where_they_did(trace, cc, seed, flags):
    text, calls = random_switches.program_text(seed)
    Path("switches.c").write_text(text)
    pie = "-fno-pie" if "no-pie" in flags else ""
    program = compile_to(Path("switches").resolve(), Path("switches.c"), flags, pie, cc=cc)
    traced = trace(program, "--no-libcall", blemished=True)
    main = max((path for path in traced.graph.paths if "/" not in path),
               key=lambda root: sum(path.startswith(root) for path in traced.graph.paths))
    counts = {path: count for path, count in traced.graph.paths.items() if path.startswith(main)}
    assert sum(count for path, count in counts.items() if path.count("/") == 1) == calls
    # A cold part that was taken for a function would be a second callee.
    assert len({path.rpartition("/")[2] for path in counts if path.count("/") == 2}) == 1


@pytest.mark.parametrize("env", [{}, {"ASAN_OPTIONS": "verbosity=0"}])
def test_auxiliary_vector_follows_the_environment(trace, env):
    assert trace("oddities.c:find_auxiliary_vector", env=env).stdout == "4096\n"


def test_exec_of_a_bad_pointer_just_fails(trace):
    assert trace("oddities.c:exec_bad_pointer").counts["leaf"] == 1


def test_exec_under_a_filter_that_forbids_the_runtime(trace):
    traced = trace("oddities.c:exec_without_ipc", blemished=True)
    assert traced.stdout == "ok\n"
    assert ("GAP: " in traced.replay) == (trace.engine == "mcount")


@unsanitized
@soak
@mcount_only
def test_long_jumps_out_of_hooks_cost_one_record_each(trace):
    traced = trace("oddities.c:jump_out_of_hooks", blemished=True)
    assert traced.counts["jump_out"] >= 20000
    assert int(parse_info(traced.show("info")).get("lost events", 0)) <= 21000

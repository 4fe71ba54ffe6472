"""Large programs, built by others."""

import json
import re
import shutil
from pathlib import Path

import pytest

from harness.commands import TESTS, run, uktrace
from harness.engines import bpf_only, mcount_only
from harness.programs import WORKLOADS
from harness.targets import soak, unsanitized, varies
from harness.tracing import Tracer

pytestmark = unsanitized


@pytest.fixture
def sqlite(build):
    return build(WORKLOADS / "sqlite.c", "-l:libsqlite3.a -lm")


@bpf_only
def test_sqlite_has_the_calls_and_nesting_that_classic_probes_see(trace, sqlite):
    classic = trace(sqlite, "--probes=classic", args="30")
    # The kernel refuses the first instruction of a few functions, and classic probes no other.
    unseen = classic.unprobed
    assert len(unseen) < 5
    traced = trace(sqlite, [f"-U{name}" for name in unseen], args="30")
    assert traced.counts["sqlite3_step"] > 30
    assert traced.counts == classic.counts
    assert traced.graph == classic.graph


@varies("options")
@pytest.mark.parametrize("options", ["-F sqlite3_step -D 3", "-D 4", "-N sqlite3_exec -N malloc"])
def test_sqlite_filtered_by_the_plan_equals_sqlite_filtered_afterwards(trace, sqlite, options):
    whole = trace(sqlite, args="10")
    assert trace(sqlite, options, args="10").graph == whole.read_with(options).graph


@mcount_only
def test_sqlite_has_the_calls_that_the_bpf_engine_counts(trace, build, sqlite):
    probed = Tracer(build, "bpf")(sqlite, args="300").counts
    traced = trace(sqlite, "-P .", args="300")
    unpatched = traced.unprobed
    assert traced.counts == {name: calls for name, calls in probed.items() if name not in unpatched}
    assert traced.counts.total() >= 0.99 * probed.total()


@mcount_only
def test_sqlite_takes_at_most_three_bytes_a_call(trace, sqlite):
    traced = trace(sqlite, "-P .")
    assert traced.path.stat().st_size <= 3 * traced.counts.total()


def test_lua(trace, build):
    traced = trace(build(WORKLOADS / "lua.c", "-l:liblua5.4.a -lm"), args="100")
    assert traced.graph.only("main lua_pcallk str_format sort").paths == {
        "main": 1, "main/lua_pcallk": 1, "main/lua_pcallk/str_format": 100,
        "main/lua_pcallk/sort": 1}


@pytest.fixture
def cc1plus():
    return Path(run("gcc -print-prog-name=cc1plus").output.strip())


@soak
@pytest.mark.parametrize("options", ["-P .", "-F main -D 2"])
def test_cc1plus_compiles_the_same(trace, cc1plus, options):
    traced = trace(cc1plus, options, args="-quiet -nostdinc -o -",
                   input="int twice(int n) { return 2 * n; }\n")
    assert "_Z5twicei:" in traced.stdout
    assert traced.counts["main"] == traced.counts["toplev::main"] == 1
    assert "lost" not in traced.notices


@soak
def test_walk_through_the_compiler(trace):
    cc1 = Path(run("gcc -print-prog-name=cc1").output.strip())
    traced = trace(cc1, "-F main -D 3 --auto-args", args="-quiet missing.c", status=1)
    assert traced.remaining == [["c_common_post_options", "toplev::main", "main"]]
    assert re.search(r"gettimeofday\(0x[0-9a-f]+, 0\) = 0;", traced.replay)
    assert "/* linux:task-exit */" in traced.show("replay")
    events = json.loads(traced.show("dump --chrome"))["traceEvents"]
    assert "toplev::main" in {event["name"] for event in events}
    assert "\nmain;toplev::main;decode_options" in traced.show("dump --flame-graph")


@soak
def test_nearly_all_of_cc1plus_is_patched(cc1plus):
    plan = uktrace("record --dry-run --engine=mcount --no-libcall -P .", cc1plus).output
    patched, left = plan.count(": patched"), plan.count("# not probed: ")
    assert patched > 20000
    assert patched >= 0.95 * (patched + left)


@soak
@mcount_only
def test_node_runs_a_script(trace):
    traced = trace(Path(shutil.which("node")), "-P .", args=["-e", "console.log(1)"])
    assert traced.stdout == "1\n"
    assert traced.counts["node::Start"] == 1
    assert "lost" not in traced.notices


def test_example_has_a_graph_that_fits_a_screen_or_two(trace, build):
    traced = trace(build(TESTS.parent / "tools/examples/words.c"))
    assert traced.stdout == "1 by\n2 step\n1 upward\n"
    assert traced.graph.paths["main/count_words/insert/insert/new_word/calloc"] == 2
    assert 24 < len(traced.graph.lines) < 72

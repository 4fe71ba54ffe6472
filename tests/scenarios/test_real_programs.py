"""Large programs, built by others."""

import re
from pathlib import Path

import pytest

from harness.commands import TESTS, run
from harness.engines import bpf_only
from harness.programs import WORKLOADS


@pytest.fixture
def sqlite(build):
    return build(WORKLOADS / "sqlite.c", "-l:libsqlite3.a -lm")


@bpf_only
@pytest.mark.parametrize("style", ["planned", "fast"])
def test_sqlite_has_the_calls_and_nesting_that_classic_probes_see(trace, sqlite, style):
    classic = trace(sqlite, "--probes=classic", args="30")
    # The kernel refuses the first instruction of a few functions, and classic probes no other.
    unseen = re.findall(r"^# not probed +: (\S+)@", classic.show("info"), re.MULTILINE)
    assert len(unseen) < 5
    traced = trace(sqlite, [f"--probes={style}", *(f"-U{name}" for name in unseen)], args="30")
    assert traced.counts["sqlite3_step"] > 30
    assert traced.counts == classic.counts
    assert traced.graph == classic.graph


@pytest.mark.parametrize("options", ["-F sqlite3_step -D 3", "-D 4", "-N sqlite3_exec -N malloc"])
def test_sqlite_filtered_by_the_plan_equals_sqlite_filtered_afterwards(trace, sqlite, options):
    whole = trace(sqlite, args="10")
    assert trace(sqlite, options, args="10").graph == whole.read_with(options).graph


def test_lua(trace, build):
    traced = trace(build(WORKLOADS / "lua.c", "-l:liblua5.4.a -lm"), args="100")
    assert traced.graph.only("main lua_pcallk str_format sort").paths == {
        "main": 1, "main/lua_pcallk": 1, "main/lua_pcallk/str_format": 100,
        "main/lua_pcallk/sort": 1}


@pytest.mark.parametrize("options", ["", "-F main -D 2"])
def test_cc1plus_compiles_the_same(trace, options):
    compiler = Path(run("gcc -print-prog-name=cc1plus").output.strip())
    traced = trace(compiler, options, args="-quiet -nostdinc -o -",
                   input="int twice(int n) { return 2 * n; }\n")
    assert "_Z5twicei:" in traced.stdout
    assert traced.counts["main"] == traced.counts["toplev::main"] == 1
    assert "lost" not in traced.notices


def test_example_has_a_graph_that_fits_a_screen_or_two(trace, build):
    traced = trace(build(TESTS.parent / "tools/examples/words.c"))
    assert traced.stdout == "1 by\n2 step\n1 upward\n"
    assert traced.graph.paths["main/count_words/insert/insert/new_word/calloc"] == 2
    assert 24 < len(traced.graph.lines) < 72

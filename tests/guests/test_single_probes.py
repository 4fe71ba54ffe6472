"""What differs on a kernel without uprobe_multi links."""

import pytest

from harness.commands import uktrace
from harness.engines import bpf_only
from harness.tracing import Recording

SINGLE = {"6.1": True, "6.12": False}


def with_functions(build, folder, count):
    source = folder / "large.c"
    source.write_text('#include "scenario.h"\n' + "".join(f"LEAF(f{i})\n" for i in range(count)) +
                      "int main(void) { f7(); return 0; }\n")
    return build(source)


@pytest.fixture
def large(build, tmp_path):
    return with_functions(build, tmp_path, 1200)


def test_plan_that_is_slow_for_single_probes_gets_the_mcount_engine(guest, kernel, build, tmp_path):
    result = uktrace("record", with_functions(build, tmp_path, 250), under=guest)
    assert (result.status, result.notices) == (0, "")
    assert Recording().facts["engine"] == ("mcount" if SINGLE[kernel] else "bpf")
    assert Recording().graph.calls == [("main", 0), ("f7", 1)]


def test_large_plan_gets_the_mcount_engine(guest, large):
    result = uktrace("record", large, under=guest)
    [notice] = result.notices.splitlines()
    assert result.status == 0 and "so the mcount engine is used" in notice
    assert Recording().facts["engine"] == "mcount"
    assert Recording().graph.calls == [("main", 0), ("f7", 1)]


def test_large_plan_must_be_narrowed_for_the_bpf_engine(guest, kernel, large):
    result = uktrace("record --engine=bpf", large, under=guest)
    assert (result.status != 0) == ("choose functions with -P" in result.notices) == SINGLE[kernel]


@bpf_only
def test_thread_that_outlives_its_leader_is_traced_or_marked(trace, kernel):
    traced = trace("tasks.c:leader_is_gone_first", blemished=True)
    if SINGLE[kernel]:
        assert "GAP: probes were lost, as the main thread had ended" in traced.replay
    else:
        assert traced.counts["in_child"] == 1

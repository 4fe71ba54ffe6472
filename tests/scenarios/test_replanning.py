"""Probes that are replaced or withdrawn while the program runs."""

import pytest

from harness.graph import parse_info
from harness.tracing import Tracer

TURNS = 20_000_000


@pytest.fixture
def probe(build):
    return Tracer(build, "bpf")


def hits_of(traced):
    return int(parse_info(traced.show("info"))["probe hits"].split()[0])


def test_shared_probe_leaves_a_hot_loop_and_the_calls_stay(probe):
    traced = probe("hot_loops.c:direct", blemished=True)
    assert traced.graph.paths["main/calls_directly/rare"] == int(traced.stdout) == 4
    assert "calls_directly" in parse_info(traced.show("info"))["plan change"]
    assert hits_of(traced) < TURNS / 10


def test_late_probe_leaves_a_hot_loop_and_the_calls_stay(probe):
    traced = probe("hot_loops.c:by_pointer", "-P rare", blemished=True)
    assert traced.counts["rare"] == int(traced.stdout) == 5
    assert hits_of(traced) < TURNS / 10


def test_function_that_begins_with_a_hot_loop_is_given_up_and_listed(probe):
    traced = probe("hot_loops.c:loop_at_entry", blemished=True)
    assert traced.counts == {"main": 1, "count_down": 1, "leaf": 1}
    assert "GAP: " in traced.replay
    assert "hot loop" in parse_info(traced.show("info"))["not probed"]
    assert hits_of(traced) < TURNS / 10


def test_no_call_of_another_thread_is_lost_or_doubled_by_a_new_plan(probe):
    traced = probe("hot_loops.c:beside_a_thread", repeatable=False, blemished=True)
    assert "plan change" in parse_info(traced.show("info"))
    assert traced.counts["leaf"] == int(traced.stdout)


def test_probes_outlast_the_main_thread_and_a_child(trace):
    assert trace("hot_loops.c:without_main_thread", blemished=True).counts["leaf"] == 2

"""Handlers of faults and of aborted restartable sequences nest inside the interrupted call."""

from harness.attaching import LONG_NAPS
from harness.commands import TESTS
from harness.engines import bpf_only
from harness.programs import compile_to
from harness.targets import unsanitized, varies

import pytest


def built(tmp_path, name, flags=""):
    return compile_to(tmp_path / name, TESTS / "faults" / f"{name}.c", "-O2 -falign-functions=1",
                      flags)


def test_handlers_nest_in_the_function_that_faults(trace, tmp_path):
    traced = trace(built(tmp_path, "fault-handlers"), "--no-libcall -U handle")
    assert traced.graph.only("load quotient illegal tabled dispatch skip allow seven").paths == {
        "load": 5, "load/allow": 2, "load/skip": 1, "quotient": 2, "quotient/skip": 1,
        "illegal": 1, "illegal/skip": 1, "tabled": 2, "dispatch": 2, "dispatch/skip": 1,
        "dispatch/seven": 1}


def test_handler_may_push_a_return_address_or_set_the_context(trace, tmp_path):
    traced = trace(built(tmp_path, "fault-handlers"), args=["more"], blemished=True)
    assert traced.stdout == "ok\n"
    assert (traced.counts["load"], traced.counts["detour"]) == (7, 1)


@bpf_only
def test_handler_finds_no_probe_on_the_instruction_that_faults(trace):
    assert trace("decoding_handler.c").counts["load"] == 2


@varies("flags")
@pytest.mark.parametrize("flags", ["", "-fno-pie -no-pie", "-fuse-ld=lld", "-O0",
                                   "-Wl,-z,pack-relative-relocs"])
def test_restartable_sequences_are_found_however_they_are_linked(trace, tmp_path, flags):
    traced = trace(built(tmp_path, "rseq-styles", flags), "--no-libcall")
    assert traced.graph.only("from_start with_label in_data built give_up on_fault").paths == {
        "with_label/give_up": 10,
        **{path: 10 for name in ("from_start", "with_label", "in_data", "built")
           for path in (name, f"{name}/on_fault")}}


def test_restartable_sequences_are_found_in_a_stripped_file(trace, tmp_path):
    assert trace(built(tmp_path, "rseq-styles", "-s")).counts["mprotect"] == 120


@unsanitized  # the leak checker does not run under strace
@bpf_only
def test_return_of_a_handler_that_was_parked_at_its_entry_is_seen(trace, tmp_path):
    traced = trace(built(tmp_path, "fault-fixup"), "--no-libcall", under=LONG_NAPS)
    assert traced.graph.paths["main/peek/on_fault"] == 2

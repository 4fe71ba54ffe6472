"""Code that leaves little room for a patch."""

import pytest

from harness.engines import mcount_only
from harness.programs import LEVELS
from harness.targets import varies


@varies("cc", "flags")
@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("flags", [*LEVELS, "-Os -fno-pie -no-pie", "-fcf-protection=full"])
def test_computed_gotos_switches_and_a_loop_at_the_entry(trace, cc, flags):
    traced = trace("dispatch.c:branches", "--no-libcall", cc=cc, flags=flags)
    assert traced.graph.paths == {
        "main": 1,
        "main/by_address": 1, "main/by_address/leaf": 3,
        "main/by_offset": 1, "main/by_offset/leaf": 3,
        "main/by_switch": 7, "main/by_switch/leaf": 1,
        "main/sum_down": 1,
    }


def test_function_of_one_byte_is_seen_where_it_is_called(trace):
    assert trace("dispatch.c:no_room").graph.only("main tiny leaf") == """
        main() {
          tiny();
          tiny();
          leaf();
        } /* main */
    """


@mcount_only
def test_function_of_one_byte_whose_address_is_taken_is_reported(trace):
    traced = trace("dispatch.c:no_room")
    assert "tiny_by_pointer" in traced.unprobed
    assert "could not be probed" in traced.notices
    assert "tiny_by_pointer" not in traced.counts

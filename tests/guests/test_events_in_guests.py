"""USDT probes, which an old kernel takes one by one, each with its semaphore."""

from harness.engines import mcount_only
from scenarios import test_events


@mcount_only
def test_semaphores_are_set_in_every_process(trace, build):
    test_events.test_semaphores_are_set_in_threads_children_programs_and_libraries(
        trace, build, "bfd")

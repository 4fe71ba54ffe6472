"""The parts of the mcount runtime that make system calls in the program's place."""

import pytest

from harness.engines import mcount_only
from scenarios import test_remapped_patches, test_runtime_start

pytestmark = [pytest.mark.newest_kernel, mcount_only]


@pytest.mark.parametrize("scenario", ["drops_by_syscall", "maps_one_page_by_syscall"])
def test_remapped_code(trace, scenario):
    test_remapped_patches.test_trace_goes_on(trace, scenario)


def test_another_library_is_initialised_first(trace):
    test_runtime_start.test_constructors_are_traced(trace, "nested.c", "")

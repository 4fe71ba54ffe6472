"""Marks that choose which of the Makefile's targets runs a test. Without one, `make test` does."""

from collections import Counter

import pytest

soak = pytest.mark.soak
unsanitized = pytest.mark.unsanitized

MARKS = [
    "varies(*names, first=1): all but the first values of these parameters are marked `matrix`",
    "matrix: repeats a scenario with another compiler, flag or input, in `make test-matrix`",
    "soak: takes long by its volume or its repetitions, and runs in `make test-soak`",
    "unsanitized: needs uktrace's usual speed or address space, or runs next to none of its code",
]


def varies(*names, first=1):
    """These parameters only vary a scenario, so `make test` takes just their first values.

    It still runs each value of the test's other parameters, the engine among them.
    """
    return pytest.mark.varies(*names, first=first)


def mark_matrix(items):
    seen = Counter()
    for item in items:
        mark = item.get_closest_marker("varies")
        if mark and hasattr(item, "callspec"):
            others = [pair for pair in item.callspec.params.items() if pair[0] not in mark.args]
            scenario = item.function, repr(others)
            seen[scenario] += 1
            if seen[scenario] > mark.kwargs["first"]:
                item.add_marker("matrix")

"""Marks that choose which of the Makefile's targets runs a test. Without one, `make test` does."""

from collections import Counter, defaultdict

import pytest

soak = pytest.mark.soak
unsanitized = pytest.mark.unsanitized

MARKS = [
    "varies(*names, first=1): all but the first values of these parameters are marked `matrix`",
    "matrix: repeats a scenario with another compiler, flag or input, in `make test-matrix`",
    "soak: takes long by its volume or its repetitions, and runs in `make test-soak`",
    "unsanitized: needs uktrace's usual speed or address space, or adds only volume or builds",
]


def varies(*names, first=1):
    """These parameters only vary a scenario, so `make test` takes just their first values.

    It still runs each value of the test's other parameters, the engine among them.
    """
    return pytest.mark.varies(*names, first=first)


def parameters_except(item, names):
    return repr([pair for pair in item.callspec.params.items() if pair[0] not in names])


def mark_matrix(items):
    seen = Counter()
    for item in items:
        if mark := item.get_closest_marker("varies"):
            scenario = item.function, parameters_except(item, mark.args)
            seen[scenario] += 1
            if seen[scenario] > mark.kwargs["first"]:
                item.add_marker("matrix")


def alternate_sanitized_engines(items):
    """Under sanitizers, the engines take turns at the rows of a test that has several."""
    tables = defaultdict(lambda: defaultdict(list))
    for item in items:
        if "engine" in item.callspec.params and not item.get_closest_marker("matrix"):
            tables[item.function][parameters_except(item, ["engine"])].append(item)
    for table in tables.values():
        pairs = [row for row in table.values() if len(row) == 2]
        for turn, pair in enumerate(pairs if len(pairs) > 1 else []):
            pair[turn % 2].add_marker("unsanitized")


def assign(items):
    parametrized = [item for item in items if hasattr(item, "callspec")]
    mark_matrix(parametrized)
    alternate_sanitized_engines(parametrized)

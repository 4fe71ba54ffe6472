"""Marks that choose which of the Makefile's targets runs a test. Without one, `make test` does."""

from collections import Counter, defaultdict

import pytest

each_row = pytest.mark.each_row
soak = pytest.mark.soak
unsanitized = pytest.mark.unsanitized

MARKS = [
    "varies(*names, first=1): all but the first values of these parameters are marked `matrix`",
    "each_row: every row is a feature of its own, so `make test` runs it on both engines",
    "matrix: repeats a scenario with another build, input or engine, in `make test-matrix`",
    "soak: takes long by its volume or its repetitions, and runs in `make test-soak`",
    "unsanitized: needs uktrace's usual speed or address space, or adds only volume or builds",
]


def varies(*names, first=1):
    """These parameters only vary a scenario, so `make test` takes just their first values.

    It still runs each value of the test's other parameters.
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


def alternate_engines(items):
    """The engines take turns at the rows of a test that has several. The matrix has the rest."""
    tables = defaultdict(lambda: defaultdict(list))
    for item in items:
        if "engine" in item.callspec.params and not item.get_closest_marker("matrix"):
            tables[item.function][parameters_except(item, ["engine"])].append(item)
    for table in tables.values():
        pairs = [row for row in table.values() if len(row) == 2]
        for turn, pair in enumerate(pairs if len(pairs) > 1 else []):
            item = pair[turn % 2]
            item.add_marker("unsanitized" if item.get_closest_marker("each_row") else "matrix")


def assign(items):
    parametrized = [item for item in items if hasattr(item, "callspec")]
    mark_matrix(parametrized)
    alternate_engines(parametrized)

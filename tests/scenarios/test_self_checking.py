"""The programs in tests/faults. Each does something that a tracer might assume no program does."""

import pytest

from harness.cases import Case
from harness.commands import TESTS

FAULTS = TESTS / "faults"


@pytest.mark.parametrize("name", sorted(source.name for source in FAULTS.glob("*.c*")))
def test_program_is_unharmed_and_counted(trace, name):
    case = Case(FAULTS / name)
    case.check(case.trace(trace))

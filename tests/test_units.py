"""Runs the cmocka programs."""

import pytest

from harness.commands import BUILD, FAVOURED, TESTS, run
from harness.targets import soak


@pytest.mark.parametrize("name", [
    pytest.param(source.stem, marks=[soak] * (source.stem == "damage_test"))
    for source in sorted(TESTS.glob("unit/*.c"))])
def test_unit(name):
    result = run(FAVOURED, BUILD / "tests/unit" / name)
    assert result.status == 0, result.stdout + result.stderr

"""Runs the cmocka programs."""

import pytest

from harness.commands import BUILD, TESTS, run


@pytest.mark.parametrize("name", sorted(source.stem for source in TESTS.glob("unit/*.c")))
def test_unit(name):
    result = run(BUILD / "tests/unit" / name)
    assert result.status == 0, result.stdout + result.stderr

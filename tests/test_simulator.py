"""The rebuilder against made-up programs; see tests/replay/simulator."""

import os

import pytest

from harness.commands import BUILD, run

SEEDS = int(os.environ.get("SIMULATOR_SEEDS", 600))


@pytest.mark.parametrize("first", range(0, SEEDS, 200))
def test_what_is_shown_is_true_and_what_is_missing_is_marked(first):
    result = run(BUILD / "tests/replay/simulate", [first, 200])
    assert result.stdout.startswith("200 of 200 seeds passed"), result.stdout + result.stderr

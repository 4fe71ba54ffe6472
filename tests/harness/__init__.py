"""What the scenario tests stand on: building programs, tracing them and reading the graphs."""

import pytest

pytest.register_assert_rewrite("harness.commands", "harness.programs", "harness.tracing")

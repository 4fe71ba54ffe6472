"""A test that uses the `engine` fixture runs on every engine, unless it has one of these marks."""

import pytest

bpf_only = pytest.mark.engine("bpf")
mcount_only = pytest.mark.engine("mcount")


def on_bpf(*values):
    """One set of a test's parameters that makes sense for the bpf engine alone."""
    return pytest.param(*values, marks=bpf_only)

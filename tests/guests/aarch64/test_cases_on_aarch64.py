"""Every program in tests/cases, except the one that is about x86-64's vector registers."""

import pytest

from scenarios import test_cases

PORTABLE = sorted(set(test_cases.PATHS) - {"vector-registers.c"})


# A static program needs more probes than a kernel without uprobe_multi links takes.
@pytest.mark.parametrize("name", [
    pytest.param(name, marks=[pytest.mark.newest_kernel] * (name == "static.c"))
    for name in PORTABLE])
def test_case(trace, name):
    test_cases.test_case(trace, name, "")


@pytest.mark.newest_kernel
@pytest.mark.engine("mcount")
@pytest.mark.parametrize("name", PORTABLE)
def test_profiled_case(trace, name):
    test_cases.test_case(trace, name, "-pg")

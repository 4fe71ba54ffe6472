"""Every program in tests/cases, except the one that is about x86-64's vector registers."""

import pytest

from scenarios import test_cases

PORTABLE = sorted(set(test_cases.PATHS) - {"vector-registers.c"})


# A static program needs more probes than a kernel without uprobe_multi links takes. The mcount
# engine uses no uprobes, so one case is enough to show it on the older kernel.
@pytest.mark.parametrize("engine, name", [
    pytest.param(engine, name, marks=[pytest.mark.newest_kernel] * (
        name == "static.c" or engine == "mcount" and name != "exit-without-return.c"))
    for engine in ("bpf", "mcount") for name in PORTABLE])
def test_case(trace, name):
    test_cases.test_case(trace, name, "")


@pytest.mark.newest_kernel
@pytest.mark.engine("mcount")
@pytest.mark.parametrize("name", PORTABLE)
def test_profiled_case(trace, name):
    test_cases.test_case(trace, name, "-pg")

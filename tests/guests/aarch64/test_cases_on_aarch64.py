import pytest

from scenarios import test_cases

PORTABLE = sorted(set(test_cases.PATHS) - {"vector-registers.c"})


@test_cases.each_build
@pytest.mark.parametrize("name", PORTABLE)
def test_case(trace, name, profiled):
    test_cases.test_case(trace, name, profiled)

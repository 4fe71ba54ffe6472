"""No value in the memory that it shares with a program may crash or hang the mcount recorder."""

import pytest

from harness.commands import TESTS, uktrace
from harness.targets import varies


@varies("seed")
@pytest.mark.parametrize("seed, options", enumerate(
    3 * ["", "-a", "--python", "-T step@backtrace,read=page-fault"]))
def test_recorder_ends_with_a_readable_recording(build, seed, options):
    program = build("scribbler.c", f"-g -I{TESTS.parent}")
    result = uktrace("record --engine=mcount --no-libcall", options, program, str(seed))
    assert result.status == 0, result.stderr
    for command in "replay", "report":
        assert uktrace(command).status == 0

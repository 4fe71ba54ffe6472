"""Control that leaves a function in an unusual way."""

import pytest

from harness.targets import varies


def test_signal_inside_vfork_does_not_end_its_frame(trace):
    traced = trace("many_vforks.c")
    assert traced.tasks[0].paths == {"main": 1, "main/vfork": 50, "main/wait": 50}


@varies("cc", "flags")
@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("flags", ["-O0", "-O2"])
def test_builtin_longjmp(trace, cc, flags):
    assert trace("builtin_jump.c", cc=cc, flags=flags).graph == """
        main() {
          catcher() {
            jumper();
            getpid();
          } /* catcher */
        } /* main */
    """

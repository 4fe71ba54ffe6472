"""Control that leaves a function or a system call in an unusual way."""

import pytest


@pytest.mark.parametrize("scenario", ["by_write", "by_writev", "by_sendmsg", "wait_under_a_timer"])
def test_ignored_signal_cuts_no_call_short(trace, scenario):
    assert trace(f"ignored_signals.c:{scenario}").stdout == "whole\n"


def test_signal_inside_vfork_does_not_end_its_frame(trace):
    traced = trace("ignored_signals.c:many_vforks")
    assert traced.tasks[0].paths == {"main": 1, "main/vfork": 50, "main/wait": 50}


@pytest.mark.parametrize("cc, flags", [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O2")])
def test_builtin_longjmp(trace, cc, flags):
    assert trace("builtin_jump.c", cc=cc, flags=flags).graph == """
        main() {
          catcher() {
            jumper();
            getpid();
          } /* catcher */
        } /* main */
    """

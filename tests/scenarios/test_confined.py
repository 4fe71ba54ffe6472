"""Programs with little stack, address space or lockable memory, under the mcount engine."""

import pytest

from harness.commands import run, uktrace
from harness.targets import unsanitized
from harness.tracing import Recording, Tracer
from harness.users import AS_USER, install

CALLS = 2000
MEGABYTE = 1 << 20
MCL_CURRENT, MCL_FUTURE, MCL_ONFAULT = 1, 2, 4


@pytest.fixture
def as_untraced(build, home):
    """Runs a scenario as an ordinary user. `inner` starts it, and `outer` starts uktrace."""
    def compare(scenario, *args, outer="", inner="", user=AS_USER):
        command = inner, install(build(f"confined.c:{scenario}"), "."), *args
        untraced = run(outer, user, *command).output
        traced = run(outer, user, "bin/uktrace record --engine=mcount", *command)
        assert (traced.output, traced.stderr) == (untraced, "")
        return Recording().counts["step"]

    return compare


@pytest.mark.parametrize("options, most", [("", 512), ("-a -T step@backtrace", 1280)])
def test_hooks_take_little_of_a_signal_stack(build, options, most):
    program = build("confined.c:measures_signal_stack", "-g -Wl,-z,now")
    traced = uktrace("record --engine=mcount", options, program)
    assert int(traced.output) - int(run(program).output) <= most
    assert Recording().counts["step"] == CALLS


@pytest.mark.parametrize("slack", [64, 320, 576, 832])
def test_signal_stack_that_only_just_holds_its_handler(build, slack):
    needed = int(run(build("confined.c:measures_signal_stack", "-g -Wl,-z,now")).output)
    traced = Tracer(build, "mcount")("confined.c:has_small_signal_stack", flags="-Wl,-z,now",
                                     args=[max(needed + slack, 2048)])
    assert traced.graph.paths["main/raise/work/with_values/step"] == CALLS


def test_thread_with_the_least_stack(build):
    traced = Tracer(build, "mcount")("confined.c:has_least_thread_stack", "-a", flags="-g")
    assert traced.counts["step"] == CALLS


def test_program_that_limits_its_address_space(as_untraced):
    assert as_untraced("limits_address_space") == CALLS


@pytest.mark.parametrize("how", [
    {"inner": "sh -c 'ulimit -v 30000; exec \"$0\"'"},
    {"inner": f"prlimit --as={30 * MEGABYTE} env"},
    *(pytest.param(how, marks=unsanitized) for how in [
        {"outer": f"prlimit --as={100 * MEGABYTE}"},
        {"outer": f"prlimit --as={100 * MEGABYTE}:unlimited"},
        {"outer": f"prlimit --as={100 * MEGABYTE}", "user": ""}]),
], ids=["shell", "two execs", "hard", "soft", "root"])
def test_program_that_inherits_a_limit_on_its_address_space(as_untraced, how):
    assert as_untraced("inherits_address_limit", **how) == CALLS


@pytest.mark.parametrize("user", [AS_USER, ""], ids=["user", "root"])
@pytest.mark.parametrize("flags", [MCL_CURRENT, MCL_CURRENT | MCL_FUTURE,
                                   MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT])
def test_program_that_locks_its_memory(as_untraced, flags, user):
    assert as_untraced("locks_memory", str(flags), outer=f"prlimit --memlock={6 * MEGABYTE}",
                       user=user) == CALLS


def test_locking_too_much_fails_as_untraced(as_untraced):
    assert as_untraced("locks_memory", "3", outer=f"prlimit --memlock={MEGABYTE}") == 0

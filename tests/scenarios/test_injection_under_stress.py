"""A busy process stays correct however often the runtime comes and goes, or uktrace is killed."""

import contextlib
import itertools
import os
import signal
from pathlib import Path

import pytest

from harness.commands import UKTRACE, finish, started, uktrace
from harness.puppet import puppet
from harness.targets import soak, unsanitized
from services.server import code_of

pytestmark = unsanitized

CYCLES = int(os.environ.get("ATTACH_CYCLES", 20))
STRIDE = int(os.environ.get("FATAL_STRIDE", 13))


@contextlib.contextmanager
def restless(build, threads):
    """It gives way to other sessions, as its threads would otherwise starve the other tests."""
    with puppet(build("restless.cc", "-pthread"), [threads]) as target:
        with contextlib.suppress(OSError):
            Path(f"/proc/{target.pid}/autogroup").write_text("10")
        before = code_of(target.pid)
        yield target
        assert code_of(target.pid) == before
        assert target.ask("go") == "ok"


def attach_briefly(target, options="", **how):
    return uktrace(f"record --engine=mcount --duration 1ms -p {target.pid}", options, **how)


def assert_well(target):
    assert target.process.poll() is None, finish(target.process)


@pytest.mark.parametrize("threads, cycles", [(12, 2), pytest.param(64, CYCLES, marks=soak)])
def test_attaching_and_detaching_again_and_again(build, threads, cycles):
    with restless(build, threads) as target:
        for cycle in range(cycles):
            result = attach_briefly(target, "-P mix -P thrower -P yield_from" * (cycle % 2))
            assert_well(target)
            assert result.status == 0 and "keeps its patches" not in result.notices, result


@soak
@pytest.mark.parametrize("is_first", [True, False])
def test_killing_uktrace_after_a_step(build, is_first):
    """The first attach to a process also maps the runtime; a later one finds it there."""
    shim = str(build.library("fatal_step.c"))
    with contextlib.ExitStack() as stack:
        for step in itertools.count(1, STRIDE):
            if is_first or step == 1:
                stack.close()
                target = stack.enter_context(restless(build, 12))
            result = attach_briefly(target, env={"LD_PRELOAD": shim, "FATAL_STEP": str(step)})
            assert target.ask("go") == "ok", step
            assert attach_briefly(target, "-P thrower").status == 0, step
            if result.status != 128 + signal.SIGKILL:
                break
    assert result.status == 0 and step > 100


@pytest.mark.parametrize("order", ["exec", "die"])
def test_process_that_execs_or_dies_while_it_is_being_stopped(build, order):
    with puppet(build("wary.c", "-pthread"), order) as target:
        with started(UKTRACE, f"record --engine=mcount --duration 1ms -p {target.pid}") as tracer:
            assert finish(tracer).status < 128
        assert target.finish().status == (0 if order == "exec" else 128 + signal.SIGKILL)

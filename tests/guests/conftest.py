"""A test in this folder runs on each guest's kernel. Its programs are built and read on the host.

`trace` records in the guest. `guest` is a value for `under`, or the start of any command line.
"""

import contextlib
import re

import pytest

from guests.kernels import KERNELS
from guests.machine import booted
from harness import commands
from harness.tracing import Tracer

commands.TIMEOUT = 300
KERNEL_FAULT = re.compile(r"BUG:|WARNING:|Oops|Kernel panic")


class GuestTracer(Tracer):
    def __init__(self, build, engine, guest):
        super().__init__(build, engine)
        self.guest = guest

    def __call__(self, *arguments, under=(), **options):
        under = commands.words(self.guest, under)
        return super().__call__(*arguments, under=under, **options)


@pytest.fixture(scope="session", params=[
    pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in KERNELS])
def kernel(request):
    return request.param


@pytest.fixture(scope="session")
def boot(tmp_path_factory):
    @contextlib.contextmanager
    def checked(kernel):
        with booted(kernel, commands.BUILD / "kernels", tmp_path_factory.getbasetemp()) as machine:
            yield machine.prefix
            assert not KERNEL_FAULT.search(machine.log), machine.log

    return checked


@pytest.fixture(scope="session")
def guest(kernel, boot):
    with boot(KERNELS[kernel]) as prefix:
        yield prefix


@pytest.fixture
def trace(engine, build, guest):
    return GuestTracer(build, engine, guest)

"""Drives tests/programs/puppet.c, for tests that act while a program is running."""

import contextlib
import os
import signal

from harness.commands import finish, read_until, started, uktrace
from harness.graph import parse_report


class Puppet:
    def __init__(self, process):
        self.process = process  # uktrace, if the puppet runs under it
        self.pid = int(self.answer())

    def answer(self):
        return read_until(self.process.stdout.fileno(), b"\n").strip()

    def tell(self, order):
        self.process.stdin.write(f"{order}\n".encode())
        self.process.stdin.flush()

    def ask(self, order):
        self.tell(order)
        return self.answer()

    def kill(self):
        os.kill(self.pid, signal.SIGKILL)

    def finish(self):
        return finish(self.process)


def recorded_so_far(function):
    """How many calls the recording that is being written already has."""
    row = parse_report(uktrace("report").stdout).get(function)
    return row.calls if row else 0


@contextlib.contextmanager
def puppet(*command, **options):
    with started(*command, **options) as process:
        yield Puppet(process)

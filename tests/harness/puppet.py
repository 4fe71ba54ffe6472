"""Drives tests/programs/puppet.c, for tests that act while a program is running."""

import contextlib

from harness.commands import finish, read_until, started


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

    def finish(self):
        return finish(self.process)


@contextlib.contextmanager
def puppet(*command, **options):
    with started(*command, **options) as process:
        yield Puppet(process)

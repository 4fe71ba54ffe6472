"""Runs `uktrace recv` on a free port of loopback."""

import contextlib
import re

from harness.commands import UKTRACE, read_until, started


class Receiver:
    def __init__(self, process):
        self.process = process
        self.greeting = self.says()
        self.port = int(re.search(r"listening on .*:(\d+)$", self.greeting)[1])
        self.options = f"--host 127.0.0.1 --port {self.port}"

    def says(self):
        return read_until(self.process.stderr.fileno(), b"\n").strip()


@contextlib.contextmanager
def receiver(options="", under=()):
    with started(under, UKTRACE, "recv --port 0", options) as process:
        yield Receiver(process)

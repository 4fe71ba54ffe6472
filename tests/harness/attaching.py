"""Attaches to processes that a test has started."""

import contextlib
import re
import signal
from pathlib import Path

from harness.commands import UKTRACE, finish, read_until, started
from harness.tracing import Trace

# A value for `under`. It draws each of the recorder's naps out, so that even on a busy machine the
# program runs with the new probes before the trace begins.
LONG_NAPS = "strace -D -o /dev/null -e inject=ppoll:delay_enter=200ms"


class Attachment:
    """Once it has ended, `trace` is what it recorded."""

    def __init__(self, process):
        self.process = process
        self.trace = None


def wait_for_probes(process):
    line = ""
    while not line.startswith("uktrace: tracing "):
        said, line = line, read_until(process.stderr.fileno(), b"\n")
        assert line, said


@contextlib.contextmanager
def attached(*options, under=(), blemished=False):
    """Records from the moment that the probes are in to the end of the block."""
    with started(under, UKTRACE, "record -d attached.data", *options) as process:
        attachment = Attachment(process)
        wait_for_probes(process)
        yield attachment
        process.send_signal(signal.SIGINT)
        result = finish(process)
    assert result.status == 0, result
    attachment.trace = Trace("attached.data", result, blemished)


def code_of(pid):
    """The bytes of all the files that a process runs."""
    maps = Path(f"/proc/{pid}/maps").read_text()
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        def read(start, end):
            memory.seek(int(start, 16))
            return memory.read(int(end, 16) - int(start, 16))

        return [read(*ends) for ends in re.findall(r"^(\w+)-(\w+) r-xp .* /", maps, re.MULTILINE)]

"""Attaches to processes that a test has started."""

import contextlib
import signal

from harness.commands import UKTRACE, finish, read_until, started, uktrace
from harness.tracing import Trace

# A value for `under`. It draws each of the recorder's naps out, so that even on a busy machine the
# program runs with the new probes before the trace begins.
LONG_NAPS = "strace -D -o /dev/null -e inject=ppoll:delay_enter=200ms"


class Attachment:
    """`opening` is what it said as it began. Once it has ended, `trace` is what it recorded."""

    def __init__(self, process):
        self.process = process
        self.opening = wait_for_probes(process)
        self.trace = None


def wait_for_probes(process):
    """Gives the lines of stderr, up to the one that says that the recording has begun."""
    lines = []
    while not lines or not lines[-1].startswith(("uktrace: tracing ", "uktrace: watching ")):
        line = read_until(process.stderr.fileno(), b"\n")
        assert line, lines
        lines.append(line.rstrip("\n"))
    return lines


def has_recorded(text):
    return text in uktrace("replay -d attached.data").stdout


@contextlib.contextmanager
def attached(*options, under=(), blemished=False):
    """Records from the moment that the probes are in to the end of the block."""
    with started(under, UKTRACE, "record -d attached.data", *options) as process:
        attachment = Attachment(process)
        yield attachment
        process.send_signal(signal.SIGINT)
        result = finish(process)
    assert result.status == 0, result
    attachment.trace = Trace("attached.data", result, blemished)

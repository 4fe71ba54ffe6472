"""Runs commands, each in a session of its own and never for longer than TIMEOUT."""

import contextlib
import os
import pty
import select
import shlex
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

TIMEOUT = 60
TESTS = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("UKTRACE_BUILD", TESTS.parent / "build")).resolve()
UKTRACE = BUILD / "uktrace"
# For a claim that holds only if a command gets to run. The scheduler may weigh sessions first.
FAVOURED = ["sh", "-c", 'echo -15 2>/dev/null >/proc/self/autogroup; exec nice -n -15 "$@"', "-"]


@dataclass
class Result:
    stdout: str
    stderr: str
    status: int  # as a shell gives it

    @property
    def output(self):
        """The standard output of a command that must have succeeded."""
        assert self.status == 0, self.stderr
        return self.stdout

    @property
    def notices(self):
        """What uktrace itself said on stderr."""
        return "\n".join(line for line in self.stderr.splitlines() if line.startswith("uktrace: "))


def words(*parts):
    """Strings are split as a shell would; paths and the items of lists are taken whole."""
    result = []
    for part in parts:
        if isinstance(part, str):
            result += shlex.split(part)
        else:
            result += map(str, part if isinstance(part, (list, tuple)) else [part])
    return result


def shell_status(returncode):
    return returncode if returncode >= 0 else 128 - returncode


@contextlib.contextmanager
def started(*command, env=None, **options):
    """Starts a command on pipes, and kills what is left of its process group afterwards."""
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(words(*command), env={**os.environ, **(env or {})},
                          start_new_session=True, **{**streams, **options}) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def finish(process, input=""):
    outputs = process.communicate(input.encode(), TIMEOUT)
    stdout, stderr = ((data or b"").decode(errors="replace") for data in outputs)
    return Result(stdout, stderr, shell_status(process.returncode))


def run(*command, input="", **options):
    with started(*command, **options) as process:
        return finish(process, input)


def uktrace(*arguments, under=(), **options):
    """`under` is a command that runs the rest of its command line."""
    return run(under, UKTRACE, *arguments, **options)


def with_mounts(script):
    """A value for `under`: a private mount namespace, prepared by a shell script."""
    return ["unshare", "--mount", "--propagation=private", "sh", "-ec", script + '; exec "$@"', "-"]


def read_until(fd, ending=None):
    """Reads up to and including `ending`, or else to the end."""
    data, deadline = b"", time.monotonic() + TIMEOUT
    while ending is None or not data.endswith(ending):
        left = deadline - time.monotonic()
        assert left > 0 and select.select([fd], [], [], left)[0], data[-4000:]
        try:
            more = os.read(fd, 1 if ending else 65536)
        except OSError:  # how a terminal ends
            more = b""
        if not more:
            break
        data += more
    return data.decode()


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline, "the condition never came to hold"
        time.sleep(0.05)


@contextlib.contextmanager
def on_terminal(*command, **options):
    """Starts a command on a new controlling terminal; gives the process and the user's end."""
    master, slave = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], slave)
    # The first terminal that a session's leader opens becomes the session's own.
    adopt = ["sh", "-c", f'exec "$@" <>{os.ttyname(slave)}', "-"]
    with open(master, "wb", buffering=0) as terminal:
        with started(adopt, *command, **streams, **options) as process:
            os.close(slave)
            yield process, terminal

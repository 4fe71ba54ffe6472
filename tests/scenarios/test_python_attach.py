"""Attaching to interpreters that are running already."""

import contextlib
import shutil
import signal
from pathlib import Path

import pytest

from harness.commands import UKTRACE, finish, read_until, started
from harness.programs import PROGRAMS
from harness.tracing import Recording

DEBIAN = Path("/usr/bin/python3")
SCRIPTS = PROGRAMS / "python"

needs_probes = pytest.mark.skipif(b"\0function__entry\0" not in DEBIAN.read_bytes(),
                                  reason="from 3.12 on, Python has no USDT probes for calls")


@contextlib.contextmanager
def serving(python, *arguments):
    with started(python, "-B", *arguments, cwd=SCRIPTS) as server:
        read_until(server.stdout.fileno(), b"ready\n")
        yield server
        assert finish(server, "\n").output == "done\n"


def record_one_request(server, options=""):
    """Returns what uktrace said before it began."""
    with started(UKTRACE, f"record -p {server.pid}", options) as recorder:
        said = read_until(recorder.stderr.fileno(), b"uktrace: tracing")
        server.stdin.write(b"\n")
        server.stdin.flush()
        read_until(server.stdout.fileno(), b"done\n")
        recorder.send_signal(signal.SIGINT)
        assert finish(recorder).status == 0
    return said


@needs_probes
@pytest.mark.parametrize("how", ["server.py", "-W ignore -um server"])
def test_python_calls_are_seen_through_usdt_probes(how):
    with serving(DEBIAN, how) as server:
        record_one_request(server)
    assert Recording().graph == """
        handle() {
          neighbour.helper();
          count();
          count();
          json.dumps();
          fail();
        } /* handle */
    """


@needs_probes
def test_options_apply_to_a_running_interpreter():
    with serving(DEBIAN, "server.py") as server:
        record_one_request(server, "-l -F json.dumps")
    assert Recording().counts == {"json.dumps": 1, "json.encoder.encode": 1,
                                  "json.encoder.iterencode": 1}


def test_an_interpreter_without_probes_is_named():
    image = DEBIAN.read_bytes().replace(b"\0function__entry\0", b"\0function__other\0")
    Path("python3").write_bytes(image)
    shutil.copymode(DEBIAN, "python3")
    with serving(Path.cwd() / "python3", "server.py") as server:
        said = record_one_request(server, "-F PyObject_Str")
    assert "python3 has no USDT probes for Python's calls" in said

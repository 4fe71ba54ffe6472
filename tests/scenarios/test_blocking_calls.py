"""Blocking calls keep their untraced results and times, whatever happens to them or to uktrace."""

import contextlib
import signal
from pathlib import Path

import pytest

from harness.commands import UKTRACE, finish, read_until, run, started, wait_until
from harness.programs import PROGRAMS
from harness.targets import varies
from harness.tracing import Recording

UNPRIVILEGED = "setpriv --bounding-set=-bpf,-perfmon,-sys_admin"
RECORDERS = {
    "bpf": (UKTRACE, "record --engine=bpf"),
    "mcount": (UKTRACE, "record --engine=mcount"),
    "lifecycle": (UKTRACE, "record --lifecycle-only"),
    "lifecycle-unprivileged": (UNPRIVILEGED, UKTRACE, "record --lifecycle-only"),
}
WORKERS = 2 * sum(source.read_text().count("CALL(") for source in PROGRAMS.glob("blocking_*.c"))


@pytest.fixture(params=RECORDERS)
def recorder(request):
    return RECORDERS[request.param]


@pytest.fixture
def program(build):
    return build("blocking_main.c", f"-pthread {PROGRAMS}/blocking_io.c {PROGRAMS}/blocking_ipc.c")


@contextlib.contextmanager
def blocked(*command):
    """Runs the body while the program is blocked, then releases it and checks its verdict."""
    with started(*command) as process:
        assert read_until(process.stdout.fileno(), b"blocked\n") == "blocked\n"
        yield process
        process.stdin.write(b"\n")
        process.stdin.flush()
        verdict = read_until(process.stdout.fileno(), b"\n")
        process.send_signal(signal.SIGCONT)
        assert verdict == "ok\n", verdict + finish(process).stdout
        process.wait()  # the kernel closes the links of a killed uktrace one by one, and slowly


def test_untraced(program):
    assert run(program, input="\n").output == "blocked\nok\n"


@varies("recorder", first=2)
def test_under_ignored_signals(recorder, program):
    with blocked(*recorder, program) as process:
        pass
    assert process.returncode == 0
    if "--engine" in recorder[-1]:
        assert Recording().counts["work"] == WORKERS


@varies("recorder", first=2)
def test_at_the_end_of_the_duration(recorder, program):
    with blocked(*recorder, "--duration=1s", program) as process:
        read_until(process.stderr.fileno(), b"the --duration is over")
    assert process.returncode == 0


@varies("recorder", first=2)
def test_when_uktrace_is_killed(recorder, program):
    with blocked(*recorder, program) as process:
        process.kill()


@varies("recorder", first=2)
def test_while_uktrace_is_stopped(recorder, program):
    """It is stopped between forks. A child that it holds at that moment would wait for it."""
    with blocked(*recorder, program, "pause") as process:
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: "\nState:\tT" in Path(f"/proc/{process.pid}/status").read_text())
    assert process.returncode == 0


def test_no_byte_is_sent_twice_when_uktrace_is_killed(build, record):
    with blocked(UKTRACE, record, build("killed_mid_write.c")) as process:
        process.kill()

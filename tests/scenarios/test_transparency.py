"""The traced program behaves as it does untraced.

The `trace` fixture compares its output and status with those of an untraced run.
"""

import os
import re
import signal
import time
from pathlib import Path

import pytest

from harness.commands import TIMEOUT, UKTRACE, on_terminal, read_until, uktrace, wait_until
from harness.engines import bpf_only, on_bpf
from harness.puppet import puppet, recorded_so_far
from harness.targets import varies
from harness.tracing import Recording


def test_standard_streams(trace):
    traced = trace("surroundings.c:streams", input="one\ntwo\n")
    assert (traced.stdout, traced.stderr) == ("one\ntwo\n", "complaint\n")


@pytest.mark.parametrize("redirection, expected", [
    ("", "0 1 2"),
    ("7</dev/null", "0 1 2 7"),
    ("<&-", "1 2"),
    ("<&- 2>&-", "1"),
])
def test_descriptors(trace, redirection, expected):
    shell = ["sh", "-c", f'exec "$@" {redirection}', "-"]
    traced = trace("surroundings.c:descriptors", under=shell)
    assert traced.stdout.split() == expected.split()
    assert traced.counts["main"] == 1


def test_arguments_after_the_program_are_its_own(trace):
    arguments = ["-F", "x", "", "--help", "--", "two words"]
    assert trace("surroundings.c:arguments", args=arguments).stdout.split("\n")[1:-1] == arguments


def test_program_is_found_in_the_path(build, record):
    program = build("surroundings.c:arguments")
    path = {"PATH": f"/nonexistent:{program.parent}"}
    assert uktrace(record, program.name, env=path).output == f"{program.name}\n"


@pytest.mark.parametrize("name, value", [
    ("GREETING", "hello"),
    ("LD_PRELOAD", ""),
    ("LD_PRELOAD", "libm.so.6"),
    ("ASAN_OPTIONS", "detect_leaks=0"),
])
def test_environment(trace, name, value):
    assert f"{name}={value}\n" in trace("surroundings.c:environment", env={name: value}).stdout


@pytest.mark.parametrize("under", ["", "env -i", "env -i LD_PRELOAD=libm.so.6 LAST=1"])
def test_environment_after_an_exec(trace, build, under):
    traced = trace("tasks.c:plain_exec", args=[build("surroundings.c:environment")], under=under)
    assert traced.counts["main"] == 2


@pytest.mark.parametrize("under", [
    "",
    "env --ignore-signal=INT,PIPE,HUP,CHLD --block-signal=USR1,TERM",
    "prlimit --nofile=200:300 --memlock=65536 nice",
])
def test_signal_state_limits_and_privileges(trace, under):
    assert "SigBlk" in trace("surroundings.c:process_state", under=under).stdout


@bpf_only
def test_nothing_is_loaded_into_the_process(trace):
    assert "libc.so" in trace("surroundings.c:modules").stdout


@varies("flags")
@pytest.mark.parametrize("flags", ["-O0", "-O2", on_bpf("-static")])
def test_backtrace(trace, flags):
    assert len(trace("surroundings.c:stack_walk", flags=flags).stdout.split()) > 12


@varies("options")
@pytest.mark.parametrize("scenario", ["trace_me", "child_asks", "attach_to_child",
                                      "attach_to_parent"])
@pytest.mark.parametrize("options", ["", "--no-libcall"])
def test_program_that_uses_ptrace(trace, scenario, options):
    traced = trace(f"debugger.c:{scenario}", options, blemished=trace.engine == "bpf")
    assert traced.tasks[0].paths["main/done"] == 1


def test_stopped_child_stays_stopped_until_it_is_continued(trace):
    _, child = trace("job_control.c").tasks
    assert child.counts["continued"] == 1


@varies("name")
@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_signal_sent_to_uktrace_reaches_the_program_once(build, record, name, send):
    with puppet(UKTRACE, record, build("puppet.c")) as program:
        send(program.process.pid, signal.Signals[name])
        wait_until(lambda: program.ask("signals") != "0")
        time.sleep(0.3)  # for a second one to arrive
        assert program.ask("signals") == "1"
        assert program.finish().status == 0
    assert Recording().counts["on_signal"] == 1


def test_signal_to_the_group_is_not_passed_on_by_a_recorder_that_runs_late(build, record):
    with puppet(UKTRACE, record, build("puppet.c")) as program:
        program.process.send_signal(signal.SIGSTOP)
        os.killpg(program.process.pid, signal.SIGINT)
        time.sleep(0.2)  # more than two signals may be apart and still count as one
        program.process.send_signal(signal.SIGCONT)
        wait_until(lambda: program.ask("signals") != "0")
        os.kill(program.process.pid, signal.SIGTERM)  # which is passed on no sooner
        wait_until(lambda: program.ask("signals") != "1")
        assert program.finish().status == 0
    assert Recording().counts["on_signal"] == 2


def test_interrupt_key_reaches_the_program_once(build, record):
    with on_terminal(UKTRACE, record, build("puppet.c")) as (process, terminal):
        read_until(terminal.fileno(), b"\n")
        terminal.write(b"\x03")
        time.sleep(0.3)
        terminal.write(b"\x04")
        assert "finished" in read_until(terminal.fileno())
        assert process.wait(TIMEOUT) == 0
    assert Recording().counts["on_signal"] == 1


@pytest.mark.parametrize("options", ["", on_bpf("--probes=classic")])
def test_program_and_recording_survive_the_death_of_uktrace(build, record, options):
    with puppet(UKTRACE, record, options, build("puppet.c")) as program:
        program.ask("work 1000")
        wait_until(lambda: recorded_so_far("step") == 1000)
        program.process.kill()
        assert program.process.wait(TIMEOUT) == -signal.SIGKILL
        assert program.ask("work 1000") == "0"
        assert program.ask("fork") == "0"
        assert program.finish().stdout == "finished\n"
    assert Recording(blemished=True).graph.paths["main/obey/work/step"] == 1000


def test_program_survives_when_uktrace_dies_in_the_middle_of_its_calls(build, record):
    with puppet(UKTRACE, record, build("puppet.c")) as program:
        program.tell("work 200000000")
        wait_until(lambda: recorded_so_far("step"))
        program.process.kill()
        assert program.finish().stdout == "0\nfinished\n"


def breakpoints(pid):
    """The files whose code in a process differs from what is on disk."""
    changed = set()
    pattern = r"^(\w+)-(\w+) r-xp (\w+) \S+ \d+ +(/.*)"
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for *numbers, path in re.findall(pattern, Path(f"/proc/{pid}/maps").read_text(), re.M):
            start, end, offset = (int(number, 16) for number in numbers)
            on_disk = Path(path).read_bytes()[offset:offset + end - start]
            if os.pread(memory.fileno(), len(on_disk), start) != on_disk:
                changed.add(Path(path).name)
    return changed


def test_other_processes_of_the_same_program_have_no_probes(build, record):
    program = build("puppet.c")
    with puppet(program) as earlier, \
            puppet(UKTRACE, record, "-P . -P getpid@libc.so", program) as traced, \
            puppet(program) as later:
        for each in earlier, traced, later:
            each.ask("work 10")
        assert breakpoints(traced.pid) >= {"puppet", "libc.so.6"}
        assert breakpoints(earlier.pid) == breakpoints(later.pid) == set()
        assert traced.finish().status == 0
    assert Recording().graph.counts["step"] == 10


def test_two_recorders_on_one_program_see_only_their_own_process(build, record):
    with puppet(UKTRACE, record, "-d one", build("puppet.c")) as one, \
            puppet(UKTRACE, record, "-d two", build("puppet.c")) as two:
        one.ask("work 10")
        two.ask("work 20")
        assert one.finish().status == 0
        two.ask("work 20")
        assert two.finish().status == 0
    assert [Recording(name).graph.counts["step"] for name in ("one", "two")] == [10, 40]


def test_signal_to_uktrace_soon_after_one_to_the_group_is_passed_on(build, record):
    """Also once tracing has ended, when the recorder has little to wake it."""
    with puppet(UKTRACE, record, "-T mark@finish", build("puppet.c")) as program:
        program.ask("mark")
        wait_until(lambda: recorded_so_far("obey"))
        os.killpg(program.process.pid, signal.SIGINT)
        wait_until(lambda: program.ask("signals") == "1")
        time.sleep(0.6)  # far more than two signals may be apart and still count as one
        os.kill(program.process.pid, signal.SIGINT)
        wait_until(lambda: program.ask("signals") == "2")
        assert program.finish().status == 0

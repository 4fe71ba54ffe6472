"""live prints the graph as it happens, when attaching or with --stream."""

import re
import shutil
import signal
from pathlib import Path

import pytest

from harness.commands import UKTRACE, finish, read_until, started, uktrace, wait_until
from harness.programs import WORKLOADS
from harness.puppet import puppet
from harness.targets import soak, unsanitized, varies


@varies("program", "options", "display")
@pytest.mark.parametrize("program, options, display", [
    ("waiting.c:relayed", "-A read@arg3", "-f tid,duration --no-merge"),
    ("waiting.c:mixed", "-k", "-f tid,time,addr,module,task,elapsed --no-merge --kernel-full"),
    ("waiting.c:signalled", "-t 1ms", "--no-merge --libname --no-comment"),
])
def test_the_lines_are_those_of_replay(build, engine, program, options, display):
    streamed = uktrace(f"--engine={engine} --stream --record", options, display, build(program))
    replayed = uktrace("replay", display).output

    def by_task(text):
        return sorted(text.splitlines(), key=lambda line: re.findall(r"\[ *(\d+)\]", line)[:1])

    assert "compute" in replayed and by_task(streamed.output) == by_task(replayed)


def test_an_attached_process_is_shown_while_it_runs(build):
    with puppet(Path(shutil.copy(build("puppet.c"), "own")).resolve()) as target:
        with started(UKTRACE, f"-p {target.pid} --no-sched") as tracer:
            read_until(tracer.stdout.fileno(), b"fgets() { /* begun earlier */\n")
            target.ask("work 2")
            text = read_until(tracer.stdout.fileno(), b"fgets() {\n")
            assert text.count("step()") == 2 and "} /* work */" in text
            tracer.send_signal(signal.SIGINT)
            assert finish(tracer).status == 0
        assert target.finish().stdout == "finished\n"
    assert [path.name for path in Path().iterdir()] == ["own"]


def test_a_reader_that_leaves_ends_the_tracing(build):
    with puppet(Path(shutil.copy(build("puppet.c"), "own")).resolve()) as target:
        with started(UKTRACE, f"-p {target.pid}") as tracer:
            read_until(tracer.stdout.fileno(), b"FUNCTION\n")
            tracer.stdout.close()
            wait_until(lambda: tracer.poll() is not None)
            assert tracer.returncode == 0
        assert target.finish().stdout == "finished\n"


@unsanitized
@soak
def test_a_slow_reader_costs_marked_lines_and_no_time(build):
    calls = 3_500_000  # more than the shared memory and the queue hold together
    program = build(WORKLOADS / "leaf.c")
    script = f"{program} {calls} >/dev/null 2>&1; : >done"
    with started(UKTRACE, "--engine=mcount --stream -F leaf --no-event sh -c", [script]) as tracer:
        wait_until(Path("done").exists)
        result = finish(tracer)
    missing = sum(map(int, re.findall(r"/\* (\d+) lines are missing here", result.output)))
    assert missing and f"{missing} lines were left out" in result.notices
    assert calls <= result.stdout.count("leaf()") + missing < calls * 1.01


@pytest.mark.parametrize("option", ["--report", "--flat", "--sched", "-f blocked", "--tid 1"])
def test_what_needs_the_whole_recording_is_refused(option):
    result = uktrace("--stream", option, "true")
    assert result.status == 1 and "needs the whole recording" in result.notices

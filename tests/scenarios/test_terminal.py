"""Where output goes, and what a terminal gets beside it."""

import os
import re
import select
import time
from pathlib import Path

import pytest

from harness.commands import (
    TIMEOUT, UKTRACE, finish, on_terminal, read_until, started, uktrace, wait_until)
from harness.exports import export, report

EXPORTS = ["html", "dump", *(f"dump --format={name}" for name in
                             "svg perfetto pprof chrome flame-graph graphviz mermaid".split())]
PROGRESS = re.compile(r"\ruktrace: reading \S+: (\d+)%")


def on_screen(*arguments, **env):
    with on_terminal(UKTRACE, *arguments, env={"TERM": "xterm", "PAGER": "", **env}) as (run, user):
        return read_until(user.fileno()), run.wait(TIMEOUT)


@pytest.fixture
def long_recording(recordings):
    return recordings.own("300000", engine="mcount")


@pytest.mark.parametrize("command", EXPORTS)
def test_a_file_gets_what_standard_output_would(recordings, command):
    Path("exported").write_bytes(b"x" * 1000000)
    with open("redirected", "wb") as file:
        assert uktrace(command, "-o - -d", recordings.own(), stdout=file).status == 0
    files = export(recordings.own(), command), Path("redirected")
    assert len({re.sub(rb"uktrace html -.*", b"", file.read_bytes()) for file in files}) == 1


@pytest.mark.parametrize("command", ["html", "dump --format=perfetto", "dump --format=pprof"])
def test_a_terminal_is_refused(recordings, command):
    for option in "", "-o /dev/tty":
        text, status = on_screen(command, option, "-d", recordings.own())
        assert (status, text.count("\n")) == (1, 1) and "give -o FILE" in text
    assert on_screen(command, "-o file -d", recordings.own())[1] == 0


@pytest.mark.parametrize("command, cause", [
    ("html -o uktrace.data", "is a recording"), ("html -o absent/page", "cannot write absent/page"),
    ("dump --format=pprof -o /dev/full", "No space left"), ("html -o .", "Is a directory"),
    ("html -o kept -F absent", "matches no function"), ("html --format=svg", "does not apply"),
    ("dump --format=pprof --diff uktrace.data", "add --format=svg"),
    ("dump --format=svg -o kept --diff absent", "cannot open absent"),
    ("dump --format=perfetto --net", "leave it out"), ("report --format=svg", "does not apply"),
])
def test_mistakes_are_named_and_destroy_nothing(recordings, command, cause):
    files = {Path("uktrace.data"): recordings.own().read_bytes(), Path("kept"): b"text"}
    for path, content in files.items():
        path.write_bytes(content)
    result = uktrace(command)
    assert (result.status, result.stdout) == (1, "") and cause in result.notices
    assert {path: path.read_bytes() for path in Path().iterdir()} == files


def test_a_file_that_cannot_be_finished_is_removed(long_recording):
    result = uktrace("dump --format=perfetto -o cut -d", long_recording,
                     under=["sh", "-c", 'ulimit -f 100; trap "" XFSZ; exec "$@"', "-"])
    assert result.status == 1 and "File too large" in result.notices and not Path("cut").exists()


@pytest.mark.parametrize("command", EXPORTS)
def test_a_closed_pipe_is_no_complaint(recordings, command):
    reader, writer = os.pipe()
    os.close(reader)
    result = uktrace(command, "-d", recordings.own(), stdout=writer)
    os.close(writer)
    assert result.status == 0 and not re.search("pipe|write|nothing|empty", result.stderr)


@pytest.mark.parametrize("options", ["", "--stream"])
def test_a_full_pipe_that_does_not_block_loses_nothing(recordings, options):
    """A traced program may leave the output so, since it shares it."""
    def is_full():
        return not select.select([], [writing], [], 0)[1]

    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with started(UKTRACE, "--engine=mcount --no-event", options, recordings.program, "10000",
                 stdout=writing) as process:
        wait_until(is_full)
        os.close(writing)
        text = read_until(reading)
        os.close(reading)
        assert finish(process).status == 0
    assert text.count("leaf()") == 10004


def test_no_color_is_honoured_unless_colour_is_asked_for(recordings):
    for option, value, coloured in ("", "", True), ("", "1", False), ("--color=yes", "1", True):
        text, _ = on_screen("report", option, "-d", recordings.own(), NO_COLOR=value)
        assert "compute" in text and ("\033" in text) == coloured


def test_a_pager_that_is_a_pipeline_ends_quietly(long_recording):
    text, status = on_screen("replay -d", long_recording, PAGER="cat | head -n 1")
    assert (text.count("\n"), status) == (1, 0) and "DURATION" in text


def drain_after_a_second():
    """Holds the writer of `fifo` up, so that its work takes that long on any machine."""
    with open("fifo", "rb") as fifo:
        fifo.read(1)
        time.sleep(1.1)
        fifo.read()


def test_long_work_shows_its_progress_and_wipes_it(long_recording):
    os.mkfifo("fifo")
    with on_terminal(UKTRACE, "dump --chrome -o fifo -d", long_recording) as (process, user):
        drain_after_a_second()
        text = read_until(user.fileno())
        assert process.wait(TIMEOUT) == 0
    shares = list(map(int, PROGRESS.findall(text)))
    assert shares and "pass" not in text and shares == sorted(shares) and shares[-1] <= 100
    assert re.search(r"% *\r +\r(uktrace: .*\n)*$", text)


def test_progress_is_only_for_a_terminal(long_recording):
    os.mkfifo("fifo")
    with started(UKTRACE, "dump --chrome -o fifo -d", long_recording) as process:
        drain_after_a_second()
        assert "%" not in finish(process).stderr


def test_progress_keeps_off_a_pager(long_recording):
    text, _ = on_screen("replay -d", long_recording, PAGER="sleep 1.1; tail -n 1")
    assert "main" in text and not PROGRESS.search(text)


def test_record_ends_with_its_totals_on_a_terminal(recordings, record):
    text, status = on_screen(record, recordings.program, "20000")
    calls = sum(row[2] for name, row in report("uktrace.data").items() if "linux:" not in name)
    size = Path("uktrace.data").stat().st_size
    found = re.fullmatch(r"uktrace: recorded ([\d,]+) calls in ([\d.]+) kB, none lost\r\n", text)
    assert status == 0 and found[1] == f"{calls:,}"
    assert float(found[2]) == pytest.approx(size / 1000, rel=0.01)
    assert uktrace(record, recordings.program).stderr == ""
    assert "recorded" not in on_screen("live -F ask", recordings.program)[0]

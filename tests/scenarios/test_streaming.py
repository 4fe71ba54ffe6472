"""Recordings that leave the host: through a pipe, or to `recv`."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from harness.commands import (UKTRACE, finish, on_terminal, read_until, run, started, uktrace,
                              wait_until, with_mounts)
from harness.engines import mcount_only
from harness.puppet import puppet
from harness.receiver import receiver
from harness.tracing import Recording


def shell(script):
    return run(["bash", "-o", "pipefail", "-c", script])


def test_stream_is_a_recording_and_the_programs_output_goes_to_stderr(build, record):
    result = shell(f"echo mark | {UKTRACE} {record} --time -d - {build('puppet.c')} | cat >copy")
    assert result.status == 0 and "0\nfinished\n" in result.stderr and not result.notices
    assert os.listdir() == ["copy"]
    assert Recording("copy").counts["mark"] == 1
    assert not uktrace("info -d copy").notices


@pytest.mark.parametrize("command", ["replay", "report", "graph", "dump --chrome", "info"])
def test_readers_take_the_standard_input(build, command):
    uktrace("record", build("nested.c"))
    Path("-").mkdir()
    expected = uktrace(command)
    assert shell(f"cat uktrace.data | {UKTRACE} {command} -d -") == expected
    assert shell(f"{UKTRACE} {command} -d - <uktrace.data") == expected


def test_ring_and_source_lines_go_through_a_pipe(build):
    program = build("nested.c", "-g")
    for options in "--srcline", "--srcline --ring 1M":
        script = f"cp {program} p; {UKTRACE} record {options} -d - ./p | cat >copy; rm p"
        assert shell(script).status == 0
        assert "nested.c:" in uktrace("replay --srcline -d copy").output


def test_endless_input_that_is_no_recording_is_refused():
    assert "standard input is not a uktrace recording" in shell(
        f"yes | {UKTRACE} replay -d -").notices


@pytest.mark.parametrize("command", ["record -d - true", "replay -d -"])
def test_recording_is_not_for_a_terminal(command):
    with on_terminal(UKTRACE, command) as (process, terminal):
        assert "terminal" in read_until(terminal.fileno())
        assert process.wait(60) == 1


@pytest.mark.parametrize("command, reason", [
    ("record -d - touch ran 2>&1 | cat >&2", "mix"), ("record -d - touch ran >&-", "closed"),
    ("live --record -d - touch ran", "record -d -"), ("record --port 1 touch ran", "--host"),
    ("record --host localhost -d - touch ran", "exclude"), ("report -d - --diff -", "both"),
    ("record --host localhost --port 65536 touch ran", "--port"), ("recv --port x", "--port"),
    ("recv --listen --port=0", "address"), ("recv --port 0 -d /dev/null/x", "folder"),
])
def test_bad_options_are_refused_before_anything_runs(command, reason):
    result = shell(f"{UKTRACE} {command}")
    assert reason in result.notices and result.status == 1
    assert not os.listdir()


def test_reader_of_the_pipe_may_go_away(build, record):
    with started(UKTRACE, record, "-d -", build("puppet.c")) as process:
        process.stdout.close()
        process.stdout = None
        result = finish(process, "work 100000\n")
    assert "Broken pipe" in result.notices and result.status == 1
    own_lines = [line for line in result.stderr.splitlines() if not line.startswith("uktrace: ")]
    assert own_lines[1:] == ["0", "finished"]


@mcount_only
def test_stalled_reader_costs_events_and_not_the_programs_time(build, record):
    def work_until_it_overflows():
        process.stdin.write(b"\n")
        process.stdin.flush()
        return "left out" in read_until(process.stderr.fileno(), b"done\n")

    with started(UKTRACE, record, "-A noise@arg1,arg2,arg3,arg4,arg5,arg6 -d -",
                 build("noise.c"), env={"UKTRACE_SEND_TIMEOUT": "3"}) as process:
        work_until_it_overflows()
        time.sleep(3.2)  # no reason to give up, while the queue has room
        wait_until(work_until_it_overflows)
        with open("copy", "wb") as copy, subprocess.Popen("cat", stdin=process.stdout, stdout=copy):
            process.stdin.close()
            assert process.wait(60) == 0
    notices = uktrace("report -d copy").notices
    assert "gap" in notices and "damaged" not in notices and "incomplete" not in notices


def test_receiver_keeps_what_is_sent_and_runs_its_command(build, record):
    command = f"{UKTRACE} report -d $UKTRACE_DATA; echo end"
    with receiver(f"-d in --run-cmd '{command}'") as server:
        result = uktrace(record, server.options, "-d some/example", build("nested.c"))
        assert (result.status, result.stderr) == (0, "")
        assert "leaf" in read_until(server.process.stdout.fileno(), b"end\n")
    assert os.listdir() == ["in"] and os.listdir("in") == ["example"]
    assert Recording("in/example").graph.paths["main/a/b/c/leaf"] == 1
    assert Path("in/example").stat().st_mode & 0o777 == 0o600


def test_receiver_listens_on_loopback_alone():
    with receiver() as server:
        assert set(re.findall(r"(\S+):\d+", server.greeting)) <= {"127.0.0.1", "[::1]"}
        assert "Address already in use" in uktrace(f"recv --port {server.port}").notices
    with receiver("--listen 127.0.0.2") as server:
        assert server.greeting.endswith(f"on 127.0.0.2:{server.port}")
        assert uktrace(f"record --host 127.0.0.2 --port {server.port} true").status == 0
    with receiver("--listen '*'", under="unshare --net") as server:
        assert "0.0.0.0:" in server.greeting


def test_senders_at_once_and_in_turn_lose_nothing_under_one_name(build):
    with receiver("-d in") as server, contextlib.ExitStack() as stack:
        command = f"record --engine=mcount --host localhost --port {server.port}"
        programs = [stack.enter_context(puppet(UKTRACE, command, build("puppet.c")))
                    for _ in range(4)]
        for calls, program in enumerate(programs, 1):
            program.ask(f"work {calls}")
        assert [program.finish().status for program in programs] == 4 * [0]
        for calls in 5, 6, 7:
            assert uktrace(command, build("puppet.c"), input=f"work {calls}\n").status == 0
    steps = {path.name: Recording(path).counts["step"] for path in Path("in").iterdir()}
    assert sorted(steps.values()) == [1, 2, 3, 4, 5, 6, 7]
    assert (steps["uktrace.data"], steps["uktrace.data.old"]) == (7, 6)


def test_snapshots_go_to_the_receiver(build):
    with receiver("-d in") as server:
        uktrace("record --ring 64K", server.options, build("flight.c:crash"))
    reasons = sorted(Recording(path).facts["snapshot"][:7] for path in Path("in").iterdir())
    assert reasons == ["process", "the rec"] and os.listdir() == ["in"]


def test_program_does_not_run_if_nobody_listens():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        result = uktrace(f"record --host 127.0.0.1 --port {unused.getsockname()[1]} touch ran")
    assert "refused" in result.notices and "uktrace recv" in result.notices
    assert result.status == 1 and not os.listdir()


def test_program_does_not_run_if_something_else_listens():
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with started(UKTRACE, f"record --host 127.0.0.1 --port {port} touch ran") as process:
            with other.accept()[0] as connection:
                connection.sendall(b"220 ready\n")
                assert "does not answer as" in finish(process).notices
    assert not os.listdir()


def converse(server, data):
    with socket.create_connection(("127.0.0.1", server.port), 60) as connection:
        with contextlib.suppress(OSError):
            connection.sendall(data)
            connection.shutdown(socket.SHUT_WR)
        return read_until(connection.fileno())


def test_sender_cannot_write_outside_the_folder_or_over_other_files(build, tmp_path):
    uktrace("record -d sample", build("nested.c"))
    sample = Path("sample").read_bytes()
    Path("in/folder").mkdir(parents=True)
    Path("in/link").symlink_to("../escaped")
    Path("in/notes").write_text("precious")
    names = ["../escaped", f"{tmp_path}/escaped", "folder/x", "..", ".", "", ".profile", "-rf",
             "link", "notes", "folder", "a\0b", "x" * 300, "x" * 5000]
    with receiver("-d in") as server:
        for name in names:
            assert not converse(server, f"uktrace 1 {name}\n".encode() + sample).startswith("ok")
        assert "no recording" in converse(server, b"uktrace 1 script\n#!/bin/sh\necho hello\n")
        assert "ok" not in converse(server, b"GET / HTTP/1.0\r\n\r\n")
        assert converse(server, b"uktrace 1 fine\n" + sample) == "ok fine\nok fine\n"
    assert sorted(map(str, Path().rglob("*"))) == [
        "in", "in/fine", "in/folder", "in/link", "in/notes", "sample"]
    assert Path("in/notes").read_text() == "precious"


def test_name_is_not_parsed_by_the_shell(build):
    with receiver("""-d in --run-cmd 'echo "$UKTRACE_DATA"'""") as server:
        uktrace("record", server.options, ["-d", "$(touch made); b"], build("nested.c"))
        assert read_until(server.process.stdout.fileno(), b"\n") == "$(touch made); b\n"
    assert not Path("in/made").exists()


@pytest.mark.parametrize("options, mounts, reason", [
    ("--max-size 16K", "true", "--max-size"),
    ("", "mount -t tmpfs -o size=16k none in", "No space left"),
])
def test_sender_hears_why_the_receiver_gave_up(build, options, mounts, reason):
    Path("in").mkdir()
    with receiver(f"-d in {options}", with_mounts(mounts)) as server:
        result = uktrace("record --engine=mcount", server.options, build("puppet.c"),
                         input="work 100000\n")
    assert result.stdout.endswith("finished\n") and result.status == 1
    assert reason in result.notices


def test_stopped_receiver_is_given_up(build):
    with receiver("-d in") as server:
        with puppet(UKTRACE, "record --engine=mcount", server.options, build("puppet.c"),
                    env={"UKTRACE_SEND_TIMEOUT": "1"}) as program:
            server.process.send_signal(signal.SIGSTOP)
            assert program.ask("work 5000000") == "0"
            result = program.finish()
    assert (result.stdout, result.status) == ("finished\n", 1)
    assert re.search("took nothing|did not confirm", result.notices)

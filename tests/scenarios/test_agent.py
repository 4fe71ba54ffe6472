"""-g, and `uktrace -p` on a process that is recorded with it."""

import contextlib
import os

import pytest

from harness.commands import UKTRACE, run, uktrace, wait_until
from harness.puppet import puppet
from harness.targets import each_row
from harness.tracing import Recording


@contextlib.contextmanager
def steered(record, build, options=""):
    with puppet(UKTRACE, record, "-g", options, build("puppet.c")) as program:
        program.ask("signals")
        yield program, lambda change: uktrace(f"-p {program.pid}", change)
        assert program.finish().status == 0


@each_row
@pytest.mark.parametrize("start, changes, steps", [
    ("--trace=off", ["--trace=on", "--disable"], 10),
    ("-D 2", ["-D 4", "-D 3"], 10),
    ("-F mark", ["-F work", "-F work@clear"], 10),
    ("", ["-N work", "-N work@clear"], 101),
    ("", ["-t 10s", "-t 0"], 101),
    ("-C mark", ["-C step", "-T step@clear"], 10),
    ("", ["-T work@depth=1", "-T work@clear -H 'st?p' --match=glob"], 1),
])
def test_change_holds_from_its_request_on(record, build, start, changes, steps):
    with steered(record, build, start) as (program, change):
        program.ask("work 1")
        assert change(changes[0]).output == ""
        program.ask("work 10")
        assert change(changes[1]).output == ""
        program.ask("work 100")
    recording = Recording()
    assert recording.counts["step"] == steps
    assert recording.show("info").count("# filter change") == 2


def test_bad_requests_change_nothing(record, build):
    with steered(record, build) as (program, change):
        for request, message in [("", "say what to change"), ("-a", "nothing that its agent"),
                                 ("-N step -p 4194304", "its agent takes one id"),
                                 ("-N step -F work@if:arg1==1", "cannot be added"),
                                 ("-N step -F other@clear", "no filter or trigger on 'other'")]:
            result = change(request)
            assert result.status == 1 and message in result.notices
        program.ask("work 3")
    assert Recording().counts["step"] == 3


def test_threads_id_stands_for_its_process(build):
    with puppet(UKTRACE, "record --engine=mcount -g -P labour",
                build("throwing_pool.cc", "-pthread")) as program:
        wait_until(lambda: len(os.listdir(f"/proc/{program.pid}/task")) > 1)
        thread = max(set(os.listdir(f"/proc/{program.pid}/task")) - {str(program.pid)})
        wait_until(lambda: "say what to change" in uktrace(f"-p {thread}").notices)


def test_another_user_is_not_heard(record, build):
    intruder = ("import os, socket, sys; s = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET);"
                "os.setuid(65534); s.connect('\\0uktrace/0/' + sys.argv[1]);"
                "s.send(b'notrace\\0work\\0'); s.recv(99)[0]")
    with steered(record, build) as (program, _):
        assert run("/usr/bin/python3 -c", [intruder, program.pid]).status == 1
        program.ask("work 3")
    assert Recording().counts["step"] == 3


def test_clear_needs_an_agent():
    result = uktrace("-F main@clear true")
    assert result.status == 1 and "@clear is for" in result.notices

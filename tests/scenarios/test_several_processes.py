"""-p with several ids, the descendants that it includes, and --no-children."""

import os
import re
import signal
from pathlib import Path

import pytest

from harness.attaching import attached
from harness.commands import UKTRACE, uktrace, wait_until
from harness.puppet import puppet
from services.server import code_of

NO_PROCESS = 4194304
SAMPLED = "--engine=none --sample"


@pytest.fixture
def server(build):
    with puppet(build("workers.c")) as first:
        yield first


def make_work(server, *workers):
    for worker in workers:
        os.kill(worker, signal.SIGUSR1)
        assert server.answer() == "worked"


def tasks_in(attachment):
    return set(map(int, re.findall(r"(\d+)\(", attachment.trace.facts["task list"])))


@pytest.mark.parametrize("ids", ["-p {0} --pid={1} -p {0}", "-p {0},{1}", "-p '{0} {1}'",
                                 "-p '{0}\n{1}\n'"])
def test_ids_may_be_repeated_or_listed(build, ids):
    with puppet(build("puppet.c")) as one, puppet(build("puppet.c")) as other:
        with attached(SAMPLED, ids.format(one.pid, other.pid)) as attachment:
            pass
    assert tasks_in(attachment) == {one.pid, other.pid}
    assert attachment.opening[-1].startswith("uktrace: watching 2 processes: ")


def test_processes_may_run_different_programs(build, server):
    with puppet(build("puppet.c")) as other, puppet(build("puppet.c")) as outsider:
        with attached(f"-p {server.pid},{other.pid} -P step") as attachment:
            server.ask("work")
            other.ask("work 10")
            outsider.ask("work 100")
    assert attachment.trace.counts["step"] == 11
    assert re.fullmatch(rf"2 processes: {server.pid} \(.+\), {other.pid} \(.+\)",
                        attachment.trace.facts["attached to"])


@pytest.mark.parametrize("options, steps", [("-P step", 3), (SAMPLED, 0)])
def test_descendants_that_run_the_same_program_are_included(server, options, steps):
    workers = [int(server.ask("worker")), int(server.ask("grandchild")), int(server.answer())]
    server.ask("stranger")
    with attached(f"-p {server.pid}", options) as attachment:
        make_work(server, *workers)
    assert tasks_in(attachment) == {server.pid, *workers}
    described = attachment.trace.facts["attached to"]
    assert re.fullmatch(rf"4 processes: {server.pid} \(.+\) and 3 more", described)
    assert attachment.opening[-1].endswith(described)
    assert not steps or attachment.trace.counts["step"] == steps


def test_worker_brings_neither_its_parent_nor_its_siblings(server):
    worker = int(server.ask("worker"))
    server.ask("worker")
    with attached(f"-p {worker}", SAMPLED) as attachment:
        pass
    assert tasks_in(attachment) == {worker}


@pytest.mark.parametrize("options", ["-P step", SAMPLED])
def test_no_child_is_missed_that_is_forked_while_uktrace_starts(server, options):
    workers = {int(server.ask("swarm"))}
    with attached(f"-p {server.pid}", options, blemished=True) as attachment:
        server.tell("work")
        while (answer := server.answer()) != "worked":
            workers.add(int(answer))
    assert tasks_in(attachment) >= workers
    assert not [line for line in attachment.opening if "cannot" in line or "ended" in line]


@pytest.mark.parametrize("options", ["-P step", SAMPLED])
def test_no_children_leaves_out_present_and_later_ones_unharmed(server, options):
    earlier, untraced = int(server.ask("worker")), code_of(server.pid)
    with attached(f"-p {server.pid} --no-children", options) as attachment:
        later = int(server.ask("worker"))
        make_work(server, earlier, later)
        wait_until(lambda: code_of(later) == untraced)
        make_work(server, later)
        server.ask("work")
    assert tasks_in(attachment) == {server.pid}
    assert attachment.trace.facts["attached to"].startswith(f"process {server.pid} (")
    assert options == SAMPLED or attachment.trace.counts["step"] == 1


def test_no_children_still_follows_new_threads(build):
    with puppet(build("puppet.c")) as target:
        with attached(f"-p {target.pid} --no-children -P mark") as attachment:
            assert target.ask("thread") == target.ask("fork") == "0"
    assert attachment.trace.counts["mark"] == 1


def test_each_process_that_cannot_be_traced_gets_one_line(build):
    own_id = ["sh", "-c", 'exec "$@" -p $$', "-"]
    with puppet(UKTRACE, "record --engine=mcount", build("puppet.c")) as patched:
        with puppet(build("puppet.c")) as plain:
            before = code_of(patched.pid)
            with attached(f"-P step -p {NO_PROCESS},{patched.pid},{plain.pid},{NO_PROCESS}",
                          under=own_id) as attachment:
                patched.ask("work 10")
                plain.ask("work 1")
                assert code_of(patched.pid) == before
    for pid, reason in [(NO_PROCESS, "there is no"), (patched.pid, "patched in memory"),
                        (attachment.process.pid, "is uktrace itself")]:
        [line] = [line for line in attachment.opening if re.search(rf"process {pid}\b", line)]
        assert reason in line
    assert attachment.opening[-1].startswith(f"uktrace: tracing process {plain.pid} (")
    assert attachment.trace.counts["step"] == 1


def test_it_fails_if_no_process_is_left():
    result = uktrace(f"record -p {NO_PROCESS},{NO_PROCESS + 1}")
    assert result.status == 1 and not Path("uktrace.data").exists()
    assert re.findall(r"there is no process (\d+)", result.notices) == [
        str(NO_PROCESS), str(NO_PROCESS + 1)]


def test_kernel_thread_among_several_is_left_out(server):
    if not Path("/proc/2/comm").exists() or Path("/proc/2/comm").read_text() != "kthreadd\n":
        pytest.skip("this PID namespace has no kernel threads")
    with attached(f"-p 2,{server.pid}", SAMPLED) as attachment:
        pass
    assert "process 2: it is one of the kernel's own" in attachment.opening[0]
    assert tasks_in(attachment) == {server.pid}

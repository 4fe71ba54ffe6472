"""Attaching to real, busy servers with no options, and asking a bare `explain`."""

import contextlib
import re

from harness.attaching import attached, wait_for_probes
from harness.commands import UKTRACE, finish, started, uktrace
from harness.targets import soak, unsanitized
from services.nginx import Nginx
from services.postgres import Postgres
from services.redis import Redis
from services.server import code_of

pytestmark = [soak, unsanitized]


@contextlib.contextmanager
def recorded(server, options=""):
    """The block runs as soon as the trace has begun."""
    before = {pid: code_of(pid) for pid in server.processes()}
    with server.load():
        with started(UKTRACE, f"record -p {server.pid} --duration 5s", options) as recorder:
            wait_for_probes(recorder)
            yield
            result = finish(recorder)
    assert result.status == 0, result
    assert all(code_of(pid) == before[pid] for pid in server.processes() if pid in before)


def explanation_of(task):
    """The paragraphs of `explain` that speak of a task."""
    text = uktrace("explain").output
    paragraphs = [paragraph for paragraph in text.split("\n\n") if f"[{task}]" in paragraph]
    assert paragraphs, text
    return "\n\n".join(paragraphs)


def test_update_behind_a_row_lock_is_owed_to_the_holders_sleep():
    with Postgres() as server, recorded(server):
        server.wait_for_row_lock()
    text = explanation_of(server.victim.pid)
    assert re.search(r"XactLockTableWait|LockAcquire|ProcSleep", text), text
    assert f"[{server.holder.pid}]" in text and "pg_sleep" in text, text


def test_slow_query_is_owed_to_the_regex_code():
    with Postgres() as server, recorded(server):
        server.match_slow_regex()
    text = explanation_of(server.victim.pid)
    assert re.search(r"pg_regexec|RE_compile_and_execute|textregexeq", text), text


def test_keys_command_is_found_in_saturated_redis():
    with Redis() as server, recorded(server):
        server.list_all_keys()
    assert "keysCommand" in explanation_of(server.pid)


def test_snapshot_catches_the_keys_command(tmp_path):
    """On a busy machine other commands are held up for as long, and get snapshots too."""
    with Redis() as server, recorded(server, "--ring 16M --snapshot-on 'processCommand>20ms'"):
        server.list_all_keys()
    texts = [uktrace("explain -d", snapshot).output for snapshot in tmp_path.glob("uktrace.data.*")]
    assert any("keysCommand" in text for text in texts), texts


def test_stalled_worker_and_slow_upstream_are_named():
    with Nginx() as server, recorded(server):
        stalled = server.stall_worker()
    assert server.fifo.name in explanation_of(stalled)
    assert server.upstream in uktrace("report --waits").output


def test_hooks_keep_every_command_of_saturated_redis_under_the_budget():
    requests = 200_000
    with Redis() as server:
        before = code_of(server.pid)
        with attached(f"--engine=mcount -p {server.pid}", blemished=True) as attachment:
            server.run(server.client("redis-benchmark", "-t", "set,get", "-n", str(requests)))
        assert code_of(server.pid) == before
    counts = attachment.trace.counts
    assert (counts["setCommand"], counts["getCommand"]) == (requests, requests)
    assert counts["processCommand"] == 2 * requests + counts["configGetCommand"]
    assert "dropped" in attachment.trace.notices and "lost" not in attachment.trace.notices

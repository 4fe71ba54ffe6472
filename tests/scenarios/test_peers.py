"""What a wait is said to be for: a peer, a path, or the descriptor that became ready."""

import json
import re
import socket
from pathlib import Path

import pytest

from harness.attaching import attached
from harness.commands import uktrace, wait_until
from harness.puppet import puppet
from harness.tracing import Recording


def waits_in(recording, function):
    rows = json.loads(recording.show("report --waits --format=json"))
    return [row for row in rows if function in row["function"]]


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


@pytest.mark.parametrize("call, kind, cause", [
    ("read", "tcp", "read 127.0.0.1:PORT"),
    ("read", "tcp-server", "read clients of 127.0.0.1:PORT"),
    ("read", "udp6", "read [::1]:PORT"),
    ("read", "unix", "read server.sock"),
    ("read", "fifo", "read FOLDER/queue"),
    ("open", "tcp", "openat queue"),
    ("epoll", "tcp", "epoll_pwait 127.0.0.1:PORT"),
    ("epoll", "unix-server", "epoll_pwait clients of server.sock"),
    ("poll", "tcp-listener", "poll listener 127.0.0.1:PORT"),
    ("poll", "eventfd", "poll eventfd"),
    ("select", "fifo", "pselect6 FOLDER/queue"),
])
def test_wait_names_what_it_is_for(trace, call, kind, cause):
    if "6" in kind and not has_ipv6():
        pytest.skip("the machine has no IPv6")
    recording = trace("peers.c:waiting", "--no-libcall", args=[call, kind], repeatable=False)
    cause = cause.replace("PORT", recording.stdout.strip()).replace("FOLDER", str(Path.cwd()))
    assert cause in [row["cause"].replace("ppoll", "poll")
                     for row in waits_in(recording, "await_peer")]


def test_sleeper_that_is_attached_to_names_its_peer(build):
    with puppet(build("peers.c:stuck")) as program:
        port = program.answer()
        wait_until(lambda: "State:\tS" in Path(f"/proc/{program.pid}/status").read_text())
        with attached(f"-p {program.pid}") as attachment:
            pass
        program.kill()
    assert [row["cause"] for row in waits_in(attachment.trace, "await_peer")] == [
        f"read 127.0.0.1:{port}"]


@pytest.mark.parametrize("scenario, call", [("polling", "poll"), ("latched", "epoll")])
def test_wait_that_goes_on_after_a_timer_is_owed_to_who_ended_it(trace, scenario, call):
    recording = trace(f"peers.c:{scenario}", "--no-libcall", args=[call])
    answer = " ".join(recording.show("explain fetch").split())
    owed = re.search(r"([\d.]+) (ms|s) was blocked in fetch [^[]* woken by peers ", answer)
    assert owed and (owed[2] == "s" or float(owed[1]) > 100), answer  # four timers of 50 ms


def test_thinned_waits_are_all_counted_and_a_slow_upstream_is_named(build):
    result = uktrace("record --engine=bpf --no-libcall --max-overhead 0.5",
                     build("peers.c:proxying"), under="taskset -c 0")
    port, switches = result.output.split()
    rows = waits_in(Recording(), "serve_events")
    counts = {row["cause"]: row["count"] for row in rows}
    assert counts["short waits, added up"] > int(switches) / 2
    assert f"reply from 127.0.0.1:{port}" in Recording().show("report --waits")
    # The program also counts those just outside the call, as at its probes.
    assert int(switches) - 20 <= sum(row["count"] for row in rows) <= int(switches)
    split = json.loads(Recording().show("report --format=json -f blocked,queued"))
    [loop] = (row for row in split if row["function"] == "serve_events")
    assert loop["blocked"] + loop["queued"] == sum(row["total"] for row in rows)
    assert re.search(r"# thinned +: the kernel stacks of waits", Recording().show("info"))

"""Attaching to a large, busy program: samples choose the probes, and what is named gets windows."""

import json
import re
from pathlib import Path

import pytest

from harness.attaching import attached
from harness.commands import uktrace, wait_until
from harness.puppet import puppet
from harness.targets import unsanitized
from harness.tracing import Recording
from services.server import code_of

pytestmark = unsanitized

PROBED = re.compile(r"^# probed +: (\w+), ([\d.]+)% of the time, in (\d+) windows? from", re.M)


@pytest.fixture
def server(build):
    return lambda mode: puppet(build("large_server.c"), [mode])


def windows_so_far():
    return {name: int(count)
            for name, _, count in PROBED.findall(uktrace("info -d attached.data").stdout)}


def rows_so_far():
    text = uktrace("report -d attached.data --no-event --format=json -f call,total-min").stdout
    return {row["function"]: row for row in json.loads(text or "[]")}


def await_calls(name, count=5):
    wait_until(lambda: rows_so_far().get(name, {}).get("call", 0) >= count)


def changed_bytes(before, pid):
    return sum(a != b for a, b in zip(before[0], code_of(pid)[0]))


def test_long_calls_get_probes_and_the_outline_follows_the_load(server):
    with server("c") as target:
        before = code_of(target.pid)
        with attached(f"-p {target.pid}", blemished=True) as attachment:
            await_calls("compact")
            assert "rebalance" not in windows_so_far()
            target.ask("r")
            await_calls("rebalance")
            assert changed_bytes(before, target.pid) < 50
        assert code_of(target.pid) == before
    rows = rows_so_far()
    assert rows["compact"]["total-min"] >= 8e6 and rows["rebalance"]["total-min"] >= 8e6
    assert all(re.fullmatch(r"probed .*% of the time", row["incomplete"]) for row in rows.values())
    assert not [name for name in windows_so_far() if name.startswith(("rare", "main"))]
    assert "dropped" not in attachment.trace.notices and "empty" not in attachment.trace.notices
    assert "only an outline" in uktrace("replay -d attached.data").notices


def test_call_that_a_long_jump_has_left_holds_no_later_calls(server):
    with server("j") as target:
        with attached(f"-p {target.pid} -T fail_slowly@read=page-fault -T compact@read=page-fault",
                      blemished=True) as attachment:
            await_calls("compact")
    assert attachment.trace.counts["fail_slowly"] >= 4
    assert not [path for path in attachment.trace.graph.paths if "fail_slowly/compact" in path]


@pytest.mark.parametrize("cc", ["gcc", "g++"])
def test_storm_of_jumps_or_exceptions_closes_the_windows_for_a_while(build, cc):
    with puppet(build("large_server.c", cc=cc), ["e"]) as target:
        with attached(f"-p {target.pid} -T refuse@read=page-fault -T compact@read=page-fault",
                      blemished=True) as attachment:
            wait_until(lambda: windows_so_far().get("refuse", 0) >= 2)
            target.ask("q")
            await_calls("refuse", rows_so_far().get("refuse", {}).get("call", 0) + 20)
    assert not [path for path in attachment.trace.graph.paths if "refuse/" in path]


@pytest.mark.parametrize("options", ["-F forward -D 1", "-T forward@read=page-fault"])
def test_tail_caller_is_seen_to_end_in_later_windows_too(server, options):
    with server("t") as target:
        with attached(f"-p {target.pid}", options, blemished=True) as attachment:
            wait_until(lambda: windows_so_far().get("forward", 0) >= 4)
    windows = attachment.trace.show("replay --no-event").split("budget paused")
    end = r"s \[ *\d+\] \| +(forward\(\);|} /\* forward \*/)$"
    assert sum(bool(re.search(end, window, re.M)) for window in windows) >= 3


def test_batch_of_short_calls_is_not_taken_for_a_slow_call(server):
    with server("b") as target:
        with attached(f"-p {target.pid} --ring 4M --snapshot-on 'tidy>200ms'",
                      blemished=True) as attachment:
            target.ask("b")
    assert not Path("attached.data.1").exists()
    heading = " ".join(attachment.trace.show("explain tidy").split())
    assert re.match(r"tidy took .* calls \(mean|.* Probes timed \d+ of its calls", heading)


def test_slow_call_between_the_windows_is_explained_by_name(server):
    with server("b") as target:
        with attached(f"-p {target.pid} -F request --max-overhead 1", blemished=True) as attachment:
            wait_until(lambda: windows_so_far().get("request", 0) >= 1)
            target.ask("s")
    assert "scan_all" in attachment.trace.show("explain request")


def test_top_shows_the_samples_too(server):
    with server("b") as target:
        shown = uktrace(f"top -p {target.pid} --interval 500ms --duration 2s").stdout
    assert re.search(r"estimated from samples\n(.*\n){2,5}.* ms +accept_request *\n", shown)


@pytest.mark.parametrize("options", ["-F request", "-P request -P parse --no-libcall",
                                     "-T request@read=page-fault"])
def test_hot_function_that_is_named_is_traced_in_windows(server, options):
    with server("b") as target, attached(f"-p {target.pid}", options, blemished=True) as attachment:
        wait_until(lambda: windows_so_far().get("request", 0) >= 3)
    [coverage] = (float(share) for name, share, _ in PROBED.findall(attachment.trace.show("info"))
                  if name == "request")
    assert 0 < coverage < 100
    for view in "report", "graph", "report --format=csv":
        text = attachment.trace.show(view)
        [shown] = set(re.findall(r"\brequest\b.*probed ([\d.]+)% of the time", text))
        assert float(shown) == pytest.approx(coverage, abs=0.11)
    assert "GAP: the overhead budget paused" in attachment.trace.replay
    assert "traced in windows" in attachment.trace.notices
    assert "dropped request" not in attachment.trace.notices


def test_callee_of_a_filter_has_no_more_coverage_than_that(build):
    with puppet(build("uneven.c")) as target:
        with attached(f"-p {target.pid} -F dispatch", blemished=True):
            target.tell("\n" * 50000)
            wait_until(lambda: windows_so_far().get("dispatch", 0) >= 2)
    assert "probed" in rows_so_far()["hot_handler"]["incomplete"]


@pytest.mark.parametrize("order, inside", [("s", "scan_all"), ("w", "await_disk")])
def test_snapshot_fires_for_a_slow_call_between_the_windows(server, order, inside):
    with server("b") as target:
        with attached(f"-p {target.pid} --max-overhead 1 --ring 4M --snapshot-on 'request>200ms'",
                      blemished=True):
            target.ask(order)
            wait_until(Path("attached.data.1").exists)
    assert not Path("attached.data.2").exists()
    snapshot = Recording("attached.data.1", blemished=True)
    reason = snapshot.facts["snapshot"]
    assert re.match(r"request (was on the stack for|took)( at least)? \d{3}", reason)
    assert inside in snapshot.show("explain")


def test_idle_program_gets_all_its_probes_until_it_forks(server):
    with server("i") as target:
        before = code_of(target.pid)
        with attached(f"-p {target.pid}", blemished=True) as attachment:
            target.ask("x")
            assert changed_bytes(before, target.pid) > 1200
            target.ask("f")
            wait_until(lambda: changed_bytes(before, target.pid) < 50)
            target.ask("x")
    assert 1 <= attachment.trace.counts["rare_aa0"] <= 2
    assert "probed" in rows_so_far()["rare_aa0"]["incomplete"]


def test_all_functions_can_still_be_asked_for(server):
    with server("c") as target:
        before = code_of(target.pid)
        with attached(f"-p {target.pid} -P .", blemished=True) as attachment:
            assert changed_bytes(before, target.pid) > 1200
    assert "outline" not in attachment.trace.facts

"""What the readers of the exports need: few enough levels, named threads, and a time in UTC."""

import json
from pathlib import Path

import pytest

from harness import crafted
from harness.commands import run, uktrace
from harness.perfetto import PerfettoTrace

LOST_RECORDS = bytes([2 << 1, 7])


def write_nested(levels):
    """Calls in one another, with a loss inside the innermost."""
    operations = [crafted.Run(crafted.CALL, levels), LOST_RECORDS,
                  crafted.Run(crafted.RETURN, levels)]
    Path("uktrace.data").write_bytes(crafted.recording(crafted.small_catalog(), crafted.chunk(
        crafted.EVENTS, [b"\0\0", *crafted.sized(operations),
                         *crafted.sized([crafted.Run(1, 2 * levels + 1)]), b"\0"], flags=1)))


@pytest.mark.parametrize("levels", [511, 512, 513, 3000])
def test_perfetto_gets_nothing_below_512_levels(levels):
    write_nested(levels)
    result = uktrace("dump --format=perfetto -o trace")
    trace = PerfettoTrace("trace")
    names = [item.name for item in trace.instants]
    assert len(trace.slices) == min(levels, 512)
    assert max(len(item.callers) for item in trace.slices + trace.instants) < 512
    assert "LOST 7 records!!" in names
    for said in result.notices, " ".join(names), uktrace("dump --chrome").notices:
        assert ("more than 512 levels" in said) == (levels > 512)


def test_chrome_names_threads_by_pid_and_tid(recordings):
    events = json.loads(uktrace("dump --chrome -d", recordings.own()).output)["traceEvents"]

    def ids(is_wanted):
        return [(event["pid"], event["tid"]) for event in events if is_wanted(event)]

    threads = ids(lambda event: event["name"] == "thread_name")
    (pid, tid), = ids(lambda event: event["name"] == "process_name")
    assert pid == tid and len(threads) == len(set(threads)) > 1
    assert set(ids(lambda event: event["ph"] == "B")) == set(threads)


def test_profile_has_the_same_time_wherever_it_is_made(build):
    def time_in(zone):
        uktrace("dump --format=pprof -o profile", env={"TZ": zone}).output
        raw = run("go tool pprof -raw profile", env={"TZ": "UTC"}).output
        return next(line for line in raw.splitlines() if line.startswith("Time: "))

    before = run("date -u -d -1second", ["+Time: %F %T"]).output.strip()
    uktrace("record --engine=mcount", build("nested.c"), env={"TZ": "EAST-9:30"}).output
    after = run("date -u -d +1second", ["+Time: %F %T"]).output.strip()
    assert time_in("WEST+5") == time_in("UTC")
    assert before <= time_in("UTC") <= after

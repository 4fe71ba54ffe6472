"""Every view marks the figures that count only a part of what happened, and no others."""

import csv
import json
from pathlib import Path

import pytest

from harness import crafted
from harness.commands import uktrace

DROPPED, LOST, GAP = "dropped by the overhead budget", "records lost", "gap in the trace"
NAMES = ["hot", "cold", "lossy", "gapped", "never"]
TEXTS = ["task", "the overhead budget dropped hot", "the program moved its code"]
LOST_EVENT, GAP_EVENT = 2 << 1, 3 << 1


def call(name):
    return [[NAMES.index(name) << 1 | crafted.CALL], [crafted.RETURN]]


def strings(*texts):
    return [text.encode() + b"\0" for text in texts]


def write(path, *tasks, dropped=()):
    """Each task is a list of events, and each event a list of bytes."""
    facts = [text for name in dropped for text in
             ("dropped", f"{name}, at 0.000000005 (about 9000 calls a second)")]
    Path(path).write_bytes(crafted.recording(
        crafted.catalog(texts=strings(*TEXTS), modules=[b"program\0\0"], facts=strings(*facts),
                        functions=[bytes(4) + name for name in strings(*NAMES)],
                        tasks=[bytes([0, 1 + i, 1, 0, 0]) for i in range(len(tasks))]),
        *(crafted.chunk(crafted.EVENTS, [
            b"\0\0", *crafted.sized([bytes(event) for event in events]),
            *crafted.sized([b"\1" * len(events)]), b"\0"], task, flags=1)
          for task, events in enumerate(tasks))))


@pytest.fixture(autouse=True)
def recordings():
    write("uktrace.data", call("hot") * 2 + [[GAP_EVENT, 1]] + call("cold") * 2,
          call("lossy") + [[LOST_EVENT, 9]] + call("lossy"), call("gapped") + [[GAP_EVENT, 2]],
          dropped=["hot", "never"])
    write("whole.data", [event for name in NAMES for event in call(name)])


def marks(text, names=NAMES):
    found = {}
    for line in text.splitlines():
        row, _, mark = line.partition(" [incomplete: ")
        if row.split() and row.split()[-1] in names:
            found[row.split()[-1]] = mark.rstrip("]") or None
    return found


MARKS = {"hot": DROPPED, "cold": None, "lossy": LOST, "gapped": GAP}


@pytest.mark.parametrize("command", ["report", "report --avg-total", "graph", "report -f none"])
def test_rows_of_text(command):
    assert marks(uktrace(command).output) == MARKS


def test_json_and_csv():
    rows = json.loads(uktrace("report --format=json").output)
    assert {row["function"]: row.get("incomplete") for row in rows} == MARKS
    rows = csv.DictReader(uktrace("report --format=csv").output.splitlines())
    assert {row["Function"]: row["Incomplete"] or None for row in rows} == MARKS


@pytest.mark.parametrize("command", ["report --diff whole.data",
                                     "report -d whole.data --diff uktrace.data"])
def test_difference_is_marked_if_either_side_is(command):
    assert marks(uktrace(command).output) == {**MARKS, "never": DROPPED}


def test_rows_of_tasks():
    rows = json.loads(uktrace("report --task --format=json").output)
    assert [LOST in row["incomplete"] for row in rows if row["tid"] < 3].count(True) == 1


def test_filters_keep_the_marks():
    assert marks(uktrace("report -F lossy").output) == {"lossy": LOST}
    assert marks(uktrace("report --tid 1").output) == {"hot": DROPPED, "cold": None}
    assert marks(uktrace("report --tid 1 -r ~0.000000004").output) == {"hot": None}


def test_task_that_lost_all_its_calls_may_have_run_anything():
    write("uktrace.data", call("cold"), [[LOST_EVENT, 9]])
    assert marks(uktrace("report").output) == {"cold": LOST}


def test_explain():
    def said(name):
        return " ".join(uktrace("explain", name).output.split())

    assert "slowest of 2 recorded calls" in said("hot") and f"incomplete: {DROPPED}" in said("hot")
    assert f"incomplete: {LOST}" in said("lossy")
    assert "slowest of 2 calls" in said("cold") and "incomplete" not in said("cold")
    assert "which the overhead budget dropped" in uktrace("explain never").notices


def test_counts_on_edges():
    edges = uktrace("dump --graphviz").output
    assert '"hot" [xlabel = "2+"]' in edges and '"cold" [xlabel = "2"]' in edges
    assert "-->|2+|" in uktrace("dump --mermaid").output


@pytest.mark.parametrize("command", ["report", "report --format=csv", "report --format=json",
                                     "graph", "report --task", "explain hot"])
def test_whole_recording_has_no_mark(command):
    assert "incomplete" not in uktrace(command, "-d whole.data").output.lower()


def test_top_and_report_of_a_real_drop(build):
    command = "--engine=bpf --max-overhead 5", build("uneven.c")
    for shown in uktrace("top --interval 60s", *command, input="\n").output, \
            uktrace("live --report -D 3", *command, input="\n").output:
        assert marks(shown, ["hot_middle", "after"]) == {"hot_middle": DROPPED, "after": None}


def test_call_that_is_cut_off_is_not_the_shortest():
    write("uktrace.data", call("cold")[:1] + call("hot") + call("cold")[1:] + call("cold")[:1])
    result = uktrace("report --format=json -f call,total-min")
    assert {"function": "cold", "total-min": 3, "call": 2} in json.loads(result.output)
    assert "1 call had not returned" in result.notices

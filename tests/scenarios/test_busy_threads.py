"""A launched program loses nothing, however many of its threads compete with the recorder."""

import json

import pytest

from harness.commands import TESTS, uktrace
from harness.targets import soak, unsanitized
from harness.tracing import Recording

CALLS = 640000  # their hits are twice what the BPF ring holds


@unsanitized
@pytest.mark.parametrize("threads", [
    pytest.param(1, marks=soak), 64, pytest.param(1000, marks=soak)])
def test_time_on_a_cpu_is_the_kernels_and_nothing_is_lost(build, record, threads):
    result = uktrace(record, build("busy_threads.c"), [threads, CALLS])
    recording = Recording()
    rows = {row["function"]: row
            for row in json.loads(recording.show("report --format=json -f call,on-cpu,unknown"))}
    assert "lost" not in result.notices and "lost events" not in recording.facts
    assert (rows["run"]["call"], rows["work"]["call"]) == (threads, CALLS)
    assert rows["run"]["unknown"] == 0
    assert rows["run"]["on-cpu"] == pytest.approx(int(result.output), rel=0.1)


@pytest.mark.parametrize("storage", ["", "--ring 64M"])
def test_threads_that_are_recorded_side_by_side_keep_their_calls(build, monkeypatch, storage):
    monkeypatch.delenv("UKTRACE_CAPTURE")  # a capture keeps the recorder's threads in step
    program = build(TESTS.parent / "tools/workloads/threads.c")
    assert uktrace("record --engine=mcount", storage, program, "4 1000000").status == 0
    if storage:
        assert Recording().counts["leaf"] == 4000000
        return
    rows = json.loads(Recording().show("report --format=json --task --no-event --no-libcall"))
    assert sorted(row["func"] for row in rows) == [1] + [1000001] * 4

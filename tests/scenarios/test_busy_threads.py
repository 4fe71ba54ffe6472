"""A launched program loses nothing, however many of its threads compete with the recorder."""

import json

import pytest

from harness.commands import uktrace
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

"""--max-overhead: what is dropped, and that the rest stays true."""

import re

import pytest

from harness.attaching import LONG_NAPS, attached
from harness.commands import uktrace
from harness.engines import bpf_only
from harness.puppet import puppet
from harness.targets import unsanitized, varies

pytestmark = unsanitized

HOT = {"hot_leaf", "hot_middle", "hot_handler", "dispatch"}
COLD = "outer cold_leaf cold_handler usleep after"
COLD_GRAPH = """
    outer() {
      cold_leaf();
      cold_handler() {
        usleep();
      } /* cold_handler: end not observed */
    } /* outer */
    after() {
      cold_leaf();
    } /* after */
"""


def dropped(recording):
    return dict(re.findall(r"^# dropped +: (\w+), (at \d+\.\d+|from the start) \(about \d+",
                           recording.show("info"), re.MULTILINE))


@varies("flags")
@bpf_only
@pytest.mark.parametrize("flags", ["-O2", "-O0", "-O2 -rdynamic"])
def test_hot_functions_go_and_the_others_stay_exact(trace, flags):
    recording = trace("uneven.c", "--max-overhead 5", flags=flags, input="\n", repeatable=False,
                      blemished=True)
    assert set(dropped(recording)) == HOT
    has_tail_call = flags != "-O0"  # which leaves cold_handler() for a function without probes
    assert recording.graph.only(COLD) == \
        (COLD_GRAPH if has_tail_call else COLD_GRAPH.replace(": end not observed", ""))
    assert re.search(r"GAP: the overhead budget dropped \w+", recording.replay)
    assert "4 functions were dropped to keep the overhead under 5%" in recording.notices
    assert recording.report["cold_handler"].total >= 0.002


def test_attaching_has_a_budget_unless_it_is_lifted(build):
    with puppet(build("uneven.c")) as target:
        with attached(f"-p {target.pid}", blemished=True) as attachment:
            target.ask("")
    assert set(dropped(attachment.trace)) == HOT
    assert attachment.trace.graph.only(COLD) == COLD_GRAPH

    with puppet(build("puppet.c")) as target:
        with attached(f"-p {target.pid} --max-overhead off") as attachment:
            target.ask("work 20000")
    assert attachment.trace.counts["step"] == 20000


def test_what_is_hot_at_the_start_is_dropped_before_the_trace_begins(build):
    with puppet(build("uneven.c")) as target:
        target.tell("\n" * 50000)
        with attached(f"-p {target.pid} --max-overhead 1", under=LONG_NAPS,
                      blemished=True) as attachment:
            pass
    assert "outer" not in dropped(attachment.trace)
    assert "from the start" in dropped(attachment.trace).values()


def test_it_is_refused_for_the_mcount_engine(build):
    result = uktrace("record --engine=mcount --max-overhead 5", build("nested.c"))
    assert result.status == 1 and "--max-overhead needs the bpf engine" in result.notices

"""-K without ftrace. With it, the tests are in guests/."""

from harness.commands import uktrace
from harness.engines import mcount_only
from harness.tracing import Recording


def test_it_says_once_what_is_missing_and_goes_on(record, build):
    result = uktrace(record, "-K 3", build("kernel_depths.c:on_request"),
                     under="unshare --pid --fork --mount-proc")
    assert result.status == 0
    [notice] = result.notices.splitlines()
    assert "the kernel's own functions are not shown" in notice and "PID namespace" in notice
    assert Recording().graph.paths["main/emit/write/sys_write"] == 1
    assert "functions are not shown" in Recording().facts["note"]


@mcount_only
def test_calls_around_a_fork_do_not_overtake_their_system_calls(trace):
    parent, *children = trace("kernel_depths.c:many_forks", "-K 1").tasks
    assert parent.paths["main/fork/sys_clone"] == parent.paths["main/emit/write/sys_write"] == 300
    assert [child.paths["emit/write/sys_write"] for child in children] == 300 * [1]

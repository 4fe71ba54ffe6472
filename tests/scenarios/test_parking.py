"""No task stays in a ptrace stop, whatever comes between its hold and its release."""

from harness.commands import uktrace
from harness.engines import bpf_only


@bpf_only
def test_threads_that_exec_at_once(trace):
    traced = trace("racing_execs.c", "--no-libcall -P program_begins", flags="-pthread",
                   args=["20"], blemished=True)
    assert traced.stdout == "ok\n"
    assert traced.counts["program_begins"] == 21 or "GAP" in traced.replay


@bpf_only
def test_child_that_is_caught_too_late(trace, build):
    traced = trace("threaded_fork.c", flags="-pthread", blemished=True,
                   env={"LD_PRELOAD": str(build.library("slow_seize.c"))})
    assert traced.stdout == "ok\n"


@bpf_only
def test_thread_whose_record_was_lost(build, record):
    result = uktrace(record, "--no-libcall -P main", build("unannounced_thread.c", "-pthread"))
    assert result.stdout == "ok\n"
    assert "whole tasks may be missing" in result.notices


def test_exec_that_fails_wakes_no_other_thread(trace):
    traced = trace("failing_execs.c", "--no-libcall", flags="-pthread")
    assert (traced.stdout, traced.counts["begins_again"]) == ("ok\n", 1)

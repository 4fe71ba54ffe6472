"""-k and -K with ftrace. Under emulation, each start and stop of its tracer takes many seconds."""

import re

import pytest

from harness.commands import UKTRACE, run, with_mounts
from harness.engines import mcount_only
from harness.tracing import Recording

TRACEFS = "/sys/kernel/tracing"
# The kernel sizes the top-level buffer when it is first used, and only then tells its true size.
SETTINGS = f"""(cd {TRACEFS}; ls instances /run/uktrace* 2>&1; grep -r '' options tracing_on \
    current_tracer trace_clock buffer_size_kb max_graph_depth set_ftrace_pid set_event |
    sed -E 's/kb:(7 .expanded: 1408.|14[01].)$/kb:usual/')"""
WRITE = "emit/write/sys_write/ksys_write/vfs_write"
TRACING = re.compile(r"bpf|uprobe|trace|htab|nofault|migrate_|int3|x64_sys")


@pytest.fixture
def shell(guest):
    mounted = with_mounts(f"mount -t tracefs tracefs {TRACEFS}")
    return lambda script, *arguments: run(guest, mounted, ["sh", "-c", script, *arguments]).output


@pytest.fixture(autouse=True)
def settings_are_put_back(shell):
    before = shell(SETTINGS)
    assert "current_tracer:nop" in before
    yield
    assert shell(SETTINGS) == before


def calls_ending_in(graph, path):
    return sum(count for whole, count in graph.paths.items() if f"/{whole}".endswith(f"/{path}"))


def test_functions_are_nested_in_every_task(trace):
    traced = trace("kernel_depths.c:every_kind", "-K 3")
    assert traced.notices == ""
    assert [calls_ending_in(task, WRITE) for task in traced.tasks] == [1, 1, 1]
    leader = traced.tasks[0]
    assert calls_ending_in(leader, "touch/page_fault/__handle_mm_fault") == 1
    assert not [name for name in traced.counts if TRACING.search(name)]
    assert not [path for path in leader.paths if re.search("vfs_write/(?!irq:|softirq:)", path)]


@mcount_only
def test_lost_events_are_marked(trace):
    traced = trace("kernel_depths.c:flood", "-K 12 --kernel-buffer=8K", blemished=True)
    assert "raise --kernel-buffer or lower -K" in traced.notices
    assert "GAP: ftrace had no room" in traced.replay
    assert traced.graph.paths["main/mmap/sys_mmap"] == 1


def test_next_run_puts_back_what_a_killed_one_changed(shell, build):
    program = build("kernel_depths.c:on_request")
    left = shell(f"""
        mkfifo /run/in /run/out
        "$0" record --engine=mcount -k "$1" </run/in >/run/out & exec 3>/run/in
        read line </run/out; kill -9 $!; wait; exec 3>&-; rm /run/in /run/out
        cat {TRACEFS}/current_tracer {TRACEFS}/instances/*/current_tracer
        "$0" record --engine=mcount --no-sched "$1" </dev/null
        """, UKTRACE, program)
    assert "function_graph" in left


def test_recovery_spares_whoever_has_taken_over(shell, build):
    """The journal is what a recorder at the top level leaves behind."""
    assert shell(f"""
        mkdir /run/uktrace-ftrace; cd {TRACEFS}; echo 3 >max_graph_depth; echo 1 >set_ftrace_pid
        printf '\\nset_ftrace_pid\\t4194400\\t\\nmax_graph_depth\\t3\\t0' >/run/uktrace-ftrace/96
        "$0" record -d /run/data --engine=mcount --no-sched "$1" </dev/null >/dev/null
        cat max_graph_depth set_ftrace_pid; echo 0 >max_graph_depth; : >set_ftrace_pid
        """, UKTRACE, build("kernel_depths.c:on_request")) == "3\n1\n"


def test_another_user_keeps_ftrace(shell, build, kernel):
    said = shell(f"""
        cd {TRACEFS}; echo 1 >events/sched/sched_process_exec/enable; /bin/true; cd - >/dev/null
        "$0" record --engine=mcount -k "$1" </dev/null 2>&1
        cd {TRACEFS}; cat set_event trace; echo >set_event; echo >trace
        """, UKTRACE, build("kernel_depths.c:on_request"))
    assert "sched:sched_process_exec" in said and "filename=/bin/true" in said
    has_instances = kernel != "6.1"
    assert said.count("ftrace has another user (its set_event is set)") == (not has_instances)
    paths = Recording().graph.paths
    assert paths["main/emit/write/sys_write"] == 1
    assert paths["main/emit/write/sys_write/ksys_write"] == has_instances
    assert paths[f"main/{WRITE}"] == 0

"""Threads, child processes and exec."""

import signal

import pytest

from harness.commands import UKTRACE, finish, read_until, started, uktrace
from harness.engines import mcount_only, on_bpf
from harness.graph import parse_tasks
from harness.targets import varies
from harness.tracing import Recording

OWN = "main worker forker cloned survivor in_parent in_child step"
NESTED = "a b c leaf"
NESTED_CALLS = [("a", 0), ("b", 1), ("c", 2), ("leaf", 3), ("leaf", 1)]


@pytest.mark.parametrize("flags", ["", on_bpf("-static")])
def test_each_thread_has_its_own_graph(trace, flags):
    leader, *threads = trace("tasks.c:parallel_threads", flags=flags).tasks
    assert leader.only(OWN) == "main();"
    paths = sorted((thread.only(OWN).paths for thread in threads), key=lambda each: each.total())
    assert paths == [{"worker": 1, "worker/step": steps} for steps in (1000, 2000, 3000, 4000)]


def test_threads_that_reuse_a_stack(trace):
    _, *threads = trace("tasks.c:serial_threads").tasks
    assert threads == 100 * ["""
        worker() {
          step();
        } /* worker */
    """]


@varies("flags")
@pytest.mark.parametrize("flags", ["", "-pg", "-finstrument-functions"])
def test_thread_local_destructors(trace, flags):
    _, *threads = trace("thread_ends.cc", flags=flags).tasks
    assert [task.only("worker object_ends destroy_value key_ends").paths for task in threads] == \
        3 * [{"worker": 1, "object_ends": 1, "destroy_value": 4, "destroy_value/key_ends": 4}]


def test_thread_is_traced_after_its_leader_has_left(trace):
    # If the leader is quick, the kernel takes no probe for the thread's last return.
    _, thread = trace("tasks.c:leader_leaves_first", blemished=trace.engine == "bpf").tasks
    assert thread.only(OWN).calls == [("survivor", 0), ("in_child", 1), ("step", 2)]


@pytest.mark.parametrize("options", ["", "-F main", on_bpf("--probes=classic")])
def test_child_goes_on_in_the_frames_of_its_parent(trace, options):
    traced = trace("tasks.c:plain_fork", options)
    parent, child = traced.tasks
    assert parent == """
        main() {
          fork();
          waitpid();
          in_parent();
        } /* main */
    """
    assert child == """
          } /* fork */
          in_child() {
            step();
          } /* in_child */
        } /* main */
    """
    assert traced.remaining == []
    assert traced.counts["main"] == traced.counts["fork"] == 1


def test_children_and_grandchildren_are_traced_from_their_first_call(trace):
    _, *children = trace("tasks.c:fork_tree").tasks
    assert [child.only("in_child step").calls for child in children] == \
        40 * [[("in_child", 0), ("step", 1)]]


@varies("flags")
@pytest.mark.parametrize("scenario, args, flags", [
    on_bpf("plain_fork", "", "-static"),
    ("plain_vfork", "", ""),
    on_bpf("plain_vfork", "", "-static"),
    ("raw_clone", "", ""),
    ("clone_with_stack", "", ""),
    ("clone_with_stack", "shared-memory", ""),
    ("plain_vfork", "", "-pg"),
    ("plain_vfork", "", "-finstrument-functions"),
    ("raw_clone", "", "-pg"),
    ("clone_with_stack", "shared-memory", "-pg"),
])
def test_calls_are_made_by_the_right_process(trace, scenario, args, flags):
    traced = trace(f"tasks.c:{scenario}", args=args, flags=flags)
    parent, child = traced.tasks
    assert parent.only(OWN) == """
        main() {
          in_parent();
        } /* main */
    """
    assert child.only("in_parent in_child step") == """
        in_child() {
          step();
        } /* in_child */
    """
    assert traced.counts["step"] == 1


@pytest.mark.parametrize("order", ["thread", "fork"])
def test_tasks_in_quick_succession(trace, order):
    count = 1000 if trace.engine == "mcount" else 30
    _, *tasks = trace("puppet.c", input=count * f"{order}\n", repeatable=False).tasks
    assert [task.counts["mark"] for task in tasks] == count * [1]


def test_fork_in_a_thread(trace):
    _, thread, child = trace("tasks.c:fork_in_thread").tasks
    assert thread.only(OWN).calls == [("forker", 0), ("in_parent", 1)]
    assert child.only(OWN).calls == [("in_child", 0), ("step", 1)]


@mcount_only
def test_generations_that_the_recorder_hears_of_at_once(build, record):
    with started(UKTRACE, record, build("tasks.c:generations_on_cue")) as process:
        read_until(process.stdout.fileno(), b"ready\n")
        process.send_signal(signal.SIGSTOP)
        process.stdin.write(b".")
        process.stdin.flush()
        read_until(process.stdout.fileno(), b"done\n")
        process.send_signal(signal.SIGCONT)
        assert finish(process).status == 0
    _, *tasks = Recording().tasks
    thread, child = ["breeder", "in_parent"], ["in_child"]
    assert [[name for name, _ in task.only("breeder in_parent in_child").calls]
            for task in tasks] == 3 * [thread, child]
    assert Recording(options="-F breeder").counts["in_child"] == 3


@varies("flags")
@pytest.mark.parametrize("flags", ["", "-fno-pie -no-pie"])
def test_exec_starts_a_new_graph(trace, build, flags):
    program = build("tasks.c:plain_exec", flags)
    traced = trace(program, args=[program, build("nested.c", flags)])
    assert traced.graph.only("main step execv a").calls == [
        *2 * [("main", 0), ("step", 1), ("execv", 1)], ("main", 0), ("a", 1)]
    assert traced.remaining == []


def test_failed_exec_returns(trace):
    assert trace("tasks.c:plain_exec", args="missing").graph == """
        main() {
          step();
          execv();
          in_parent();
        } /* main */
    """


def test_exec_from_a_thread(trace, build):
    traced = trace("tasks.c:exec_in_thread", args=[build("nested.c")])
    assert [task.only(NESTED).calls for task in traced.tasks if task.counts["a"]] == [NESTED_CALLS]
    assert sum(task.paths["main/a"] for task in traced.tasks) == 1
    assert sum(task.paths["replacer/execv"] for task in traced.tasks) == 1


@pytest.mark.parametrize("scenario", ["fork_and_exec", "vfork_and_exec", "spawn", "through_shell"])
def test_program_started_by_the_program(trace, build, scenario):
    parent, *_, child = trace(f"tasks.c:{scenario}", args=[build("nested.c")]).tasks
    assert parent.only(f"{OWN} {NESTED}") == """
        main() {
          in_parent();
        } /* main */
    """
    assert child.only(NESTED).calls == NESTED_CALLS
    assert child.paths["main/a"] == 1


def test_record_waits_for_a_daemon(trace):
    parent, daemon = trace("tasks.c:become_daemon").tasks
    assert parent.calls == [("main", 0), ("daemon", 1)]
    assert daemon.paths == {"usleep": 1, "in_child": 1, "in_child/step": 1}


def test_task_events_are_shown_unless_hidden(trace):
    traced = trace("tasks.c:rename_and_leave")
    [graph] = parse_tasks(traced.show("replay --no-sched")).values()
    assert graph == """
        main() {
          prctl() {
            /* linux:task-name (comm="renamed") */
          } /* prctl */
          _exit() {
            /* linux:task-exit */
    """
    assert "linux:" not in traced.show("replay --no-event")
    assert "linux:" not in trace("tasks.c:rename_and_leave", "--no-event").show("replay")


def test_live_shows_every_task(build, engine):
    assert len(parse_tasks(uktrace(f"--engine={engine}", build("tasks.c:plain_fork")).output)) == 2

"""--engine=mcount -p: the runtime is put into a running process."""

import os
import re
import signal
from pathlib import Path

import pytest

from harness.attaching import attached, has_recorded, wait_for_probes
from harness.commands import UKTRACE, finish, run, started, uktrace, wait_until
from harness.puppet import puppet
from harness.tracing import Recording
from harness.users import AS_USER, as_user, install
from services.server import code_of


def injected(target, options="", **how):
    return attached(f"--engine=mcount -p {target.pid}", options, **how)


def status_of(pid, label):
    return re.search(rf"^{label}:\s*(\S+)", Path(f"/proc/{pid}/status").read_text(), re.M)[1]


def state_of(pid):
    return status_of(pid, "State")


def maps_pool(pid):
    return "/SYSV" in Path(f"/proc/{pid}/maps").read_text()


def has_dropped(function):
    return re.search(rf"^# dropped +: {function},", uktrace("info -d attached.data").stdout, re.M)


@pytest.mark.parametrize("flags", ["", "-static", "-no-pie -O0"])
def test_calls_are_whole_and_the_code_is_as_it_was_afterwards(build, flags):
    with puppet(build("puppet.c", flags)) as target:
        before = code_of(target.pid)
        for _ in range(2):
            with injected(target) as attachment:
                assert code_of(target.pid) != before
                assert status_of(target.pid, "TracerPid") == "0"
                target.ask("work 3")
            assert (code_of(target.pid), maps_pool(target.pid)) == (before, False)
            assert str(attachment.trace.graph.only("main obey work step")).startswith(
                "main() { /* begun earlier */\n"
                "  obey() {\n"
                "    work() {\n"
                "      step();\n      step();\n      step();\n"
                "    } /* work */\n"
                "  } /* obey */")
        assert target.finish().stdout == "finished\n"


def test_new_threads_and_children_are_whole(build):
    with puppet(build("puppet.c")) as target, injected(target) as attachment:
        assert (target.ask("thread"), target.ask("fork")) == ("0", "0")
    assert [task.counts["mark"] for task in attachment.trace.tasks] == [0, 1, 1]


def test_children_can_be_left_out(build):
    with puppet(build("puppet.c")) as target, injected(target, "--no-children") as attachment:
        assert (target.ask("thread"), target.ask("fork")) == ("0", "0")
    assert [task.counts["mark"] for task in attachment.trace.tasks] == [0, 1]


def test_child_is_patched_after_its_exec_and_restored(build):
    with puppet(["sh", "-c", f"echo $$; read go; {build('puppet.c')}; exit"]) as shell:
        with injected(shell, blemished=True) as attachment:
            child = int(shell.ask("go"))
            wait_until(lambda: shell.ask("mark") and has_recorded("mark()"))
            shell.ask("work 5")
        assert not maps_pool(child)
    assert attachment.trace.counts["step"] == 5


def test_values_are_recorded(build):
    with puppet(build("calculator.c", "-g")) as target:
        with injected(target, "-a -P scale") as attachment:
            assert target.ask("3 1.5") == "4.5"
    assert re.search(r"scale\(3, 1\.50*\) = 4\.50*;", attachment.trace.replay)


def test_library_that_is_loaded_later_is_patched(build):
    library = build.library("library.c")
    with puppet(build("calculator.c", "-g")) as target:
        with injected(target, "-P .@liblibrary.so") as attachment:
            assert target.ask(f"load {library}") == "loaded"
            patched = code_of(target.pid)
        assert code_of(target.pid) != patched
    assert attachment.trace.counts["library_serve"] == 1


def test_wait_that_began_earlier_is_shown(build):
    with puppet(build("puppet.c")) as target:
        with injected(target) as attachment:
            wait_until(lambda: state_of(target.pid) == "S")
            target.ask("mark")
    assert "linux:schedule */" in attachment.trace.show("replay").partition("obey")[0]


def test_samples_are_taken_when_asked_for(build):
    with puppet(build("puppet.c")) as target:
        with injected(target, "--sample -P obey") as attachment:
            target.ask("work 200000000")
    assert "work" in attachment.trace.show("report --samples")


def test_budget_drops_what_is_too_hot_and_keeps_the_rest(build):
    with puppet(build("puppet.c")) as target, injected(target, blemished=True) as attachment:
        wait_until(lambda: target.ask("work 20000000") and has_dropped("step"))
        for _ in range(7):
            target.ask("mark")
    assert attachment.trace.counts["mark"] == 7
    assert "dropped to keep the overhead under 5%" in attachment.trace.notices


def test_it_ends_with_the_process(build):
    with puppet(build("puppet.c")) as target, injected(target) as attachment:
        target.finish()
        attachment.process.wait(60)
    assert "} /* main */" in attachment.trace.replay


def test_code_is_restored_after_the_first_thread_has_ended(build):
    with puppet(build("calculator.c", "-g")) as target:
        with injected(target):
            thread = int(target.ask("hand over"))
            wait_until(lambda: state_of(target.pid) == "Z")
            patched = code_of(thread)
        assert code_of(thread) != patched and not maps_pool(thread)
        assert target.ask("2 2") == "4"


def test_process_that_locks_all_its_memory_keeps_none_of_the_runtimes_locked(build):
    with puppet(build("calculator.c", "-g")) as target:
        assert target.ask("lock") == "locked"
        before = int(status_of(target.pid, "VmLck"))
        with injected(target):
            target.ask("2 2")
        assert int(status_of(target.pid, "VmLck")) < before + 1024


def test_processes_of_several_users_are_traced_together(build, home):
    program = install(build("puppet.c"), home)
    with puppet(program) as one, puppet(AS_USER, program) as other:
        with attached(f"--engine=mcount -p {one.pid},{other.pid}") as attachment:
            one.ask("work 2")
            other.ask("work 3")
    assert sorted(task.counts["step"] for task in attachment.trace.tasks) == [2, 3]


def test_ordinary_user_is_told_first_what_may_be_interrupted(build, home):
    with puppet(AS_USER, install(build("calculator.c", "-g"), home)) as target:
        with started(AS_USER, f"bin/uktrace record --engine=mcount -p {target.pid}") as tracer:
            assert "may return early once" in wait_for_probes(tracer)[0]
            assert target.ask("2 2") == "4"
            tracer.send_signal(signal.SIGINT)
            assert finish(tracer).status == 0
    assert Recording().counts["scale"] == 1


def test_ordinary_user_is_refused_the_process_of_another(build, home):
    with puppet(build("puppet.c")) as target:
        result = as_user(f"record --engine=mcount -p {target.pid}")
    assert result.status and "sudo" in result.notices


@pytest.mark.parametrize("engine", ["mcount", "auto"])
def test_next_attach_cleans_up_after_a_killed_one(build, engine):
    with puppet(build("puppet.c")) as target:
        before = code_of(target.pid)
        with started(UKTRACE, f"record --engine=mcount -p {target.pid}") as tracer:
            wait_for_probes(tracer)
        assert target.ask("work 10000000") == "0"
        with attached(f"--engine={engine} -p {target.pid}") as attachment:
            target.ask("work 4")
        assert (code_of(target.pid), maps_pool(target.pid)) == (before, False)
    assert attachment.trace.counts["step"] == 4


def test_second_uktrace_is_refused_and_disturbs_nothing(build):
    with puppet(build("puppet.c")) as target, injected(target) as attachment:
        second = uktrace(f"record --engine=mcount -p {target.pid}")
        target.ask("work 4")
    assert second.status and f"another uktrace, process {attachment.process.pid}" in second.notices
    assert attachment.trace.counts["step"] == 4


def assert_refused(target, reason):
    before = Path(f"/proc/{target.pid}/maps").read_text()
    result = uktrace(f"record --engine=mcount -p {target.pid}")
    assert 0 < result.status < 128 and reason in result.notices
    assert Path(f"/proc/{target.pid}/maps").read_text() == before
    assert not Path("uktrace.data").exists()


def test_process_with_a_seccomp_filter_is_refused(build):
    with puppet(build("calculator.c", "-g")) as target:
        assert target.ask("filter") == "filtered"
        assert_refused(target, "seccomp")
        assert target.ask("2 2") == "4"


@pytest.mark.parametrize("flags", ["", "-static"])
def test_program_that_was_started_with_hooks_is_refused(build, flags):
    with puppet(UKTRACE, "record -d first --engine=mcount", build("puppet.c", flags)) as target:
        assert_refused(target, "started it with hooks")
        target.ask("work 4")
        target.finish()
    assert Recording("first").counts["step"] == 4


def test_process_in_another_namespace_is_refused(build):
    with puppet("unshare --ipc", build("puppet.c")) as target:
        assert_refused(target, "namespace")


def test_stopped_process_is_refused_and_stays_stopped(build):
    with puppet(build("puppet.c")) as target:
        os.kill(target.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, target.pid, os.WSTOPPED)
        assert_refused(target, "SIGCONT")
        assert state_of(target.pid) == "T"


@pytest.mark.parametrize("cc, flags", [
    ("gcc", "-static"), ("gcc", "-static-pie"), ("musl-gcc", ""), ("musl-gcc", "-static")])
def test_ordinary_user_traces_static_and_musl_programs(build, home, cc, flags):
    program = install(build("puppet.c", flags, cc), home)
    orders = "work 3\nthread\nfork\n"
    result = run(AS_USER, "bin/uktrace record", program, input=orders)
    assert result.output.split()[1:] == ["0", "0", "0", "finished"]
    assert [(task.counts["step"], task.counts["mark"]) for task in Recording().tasks] == \
        [(3, 0), (0, 1), (0, 1)]

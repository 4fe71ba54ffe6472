"""-p, --cgroup and --exe."""

import contextlib
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness.attaching import attached, has_recorded
from harness.commands import (UKTRACE, finish, read_until, run, started, uktrace, wait_until,
                              with_mounts)
from harness.puppet import puppet
from harness.targets import soak, unsanitized
from harness.tracing import Recording, Tracer
from services.server import code_of

CAPABILITIES = "+bpf,+perfmon,+sys_ptrace,+dac_read_search"
CYCLES = int(os.environ.get("ATTACH_CYCLES", 8))
TEXT_RELOCATIONS = "-fno-pic -mcmodel=large -pie -Wl,-z,notext"


@pytest.fixture
def program(build, tmp_path):
    """A copy that no other test runs."""
    return Path(shutil.copy(build("puppet.c"), tmp_path / "own"))


@pytest.fixture
def cgroup(tmp_path):
    mount = re.search(r"^\S+ (\S+) cgroup2 ", Path("/proc/mounts").read_text(), re.MULTILINE)
    folder = Path(mount[1]) / f"uktrace-test-{os.getpid()}"
    (folder / "inner").mkdir(parents=True)
    yield folder

    def is_removed():
        with contextlib.suppress(OSError):
            for each in filter(Path.exists, [folder / "inner", folder]):
                each.rmdir()
        return not folder.exists()

    wait_until(is_removed)


def test_calls_in_progress_are_marked_and_later_ones_are_whole(program):
    with puppet(program) as target:
        before = code_of(target.pid)
        with attached(f"-p {target.pid}") as attachment:
            assert code_of(target.pid) != before
            assert "TracerPid:\t0" in Path(f"/proc/{target.pid}/status").read_text()
            target.ask("work 3")
        assert code_of(target.pid) == before
        assert target.finish().stdout == "finished\n"
    assert str(attachment.trace.graph.only("main fgets obey work step")).startswith(
        "main() { /* begun earlier */\n"
        "  fgets() { /* begun earlier */\n"
        "  } /* fgets */\n"
        "  obey() {\n"
        "    work() {\n"
        "      step();\n      step();\n      step();\n"
        "    } /* work */\n"
        "  } /* obey */\n")
    assert attachment.trace.report["main"].calls == 0


def test_calls_in_progress_that_lie_too_far_up_the_stack_are_marked_as_missing(build):
    with puppet(build("deep_sleeper.c")) as target:
        with attached(f"-p {target.pid}", blemished=True) as attachment:
            wait_until(lambda: has_recorded("descend"))
    assert "GAP: the outer calls" in attachment.trace.replay
    assert "main" not in attachment.trace.report


@unsanitized
def test_thread_that_never_meets_a_probe_is_found(build):
    """With no budget, the recorder needs its usual speed to keep up with 64 busy threads."""
    with puppet(build("throwing_pool.cc", "-pthread")) as target:
        with attached(f"-p {target.pid} -P labour -P main --no-libcall",
                      "--max-overhead off") as attachment:
            wait_until(lambda: uktrace("replay -d attached.data").stdout.count("earlier") == 65)
    firsts = [task.lines[0].name for task in attachment.trace.tasks]
    assert sorted(firsts) == ["labour"] * 64 + ["main"]


def test_new_thread_is_whole_and_new_process_has_its_gap_marked(program):
    with puppet(program) as target, attached(f"-p {target.pid}", blemished=True) as attachment:
        target.ask("thread")
        target.ask("fork")
    assert attachment.trace.counts["in_thread"] == 1
    assert "GAP: the new process ran on before it was probed" in attachment.trace.replay


def test_child_is_probed_after_its_exec(program):
    with puppet(["sh", "-c", f"echo $$; read go; {program}; exit"]) as shell:
        with attached(f"-p {shell.pid}", blemished=True) as attachment:
            shell.ask("go")
            wait_until(lambda: has_recorded("fgets() { /* begun earlier */"))
            shell.ask("work 5")
    assert attachment.trace.counts["step"] == 5


def test_it_ends_with_the_process_or_after_the_duration(program):
    with puppet(program) as target:
        assert uktrace(f"record -p {target.pid} --duration 0.1").status == 0
        with attached(f"-p {target.pid}") as attachment:
            target.finish()
            attachment.process.wait(60)
    assert attachment.trace.counts["puts"] == 1
    assert "} /* main */" in attachment.trace.replay


@pytest.mark.parametrize("duration", [".2", "0.2", "200ms"])
def test_bare_duration_is_in_seconds(program, duration):
    with puppet(program) as target:
        assert uktrace(f"record -p {target.pid} --duration", duration).status == 0
    assert float(Recording().facts["elapsed time"].split()[0]) >= 0.2


def test_duration_lets_a_launched_program_run_on(record, build):
    with puppet(UKTRACE, record, "--duration 50ms",
                build("puppet.c")) as target:
        assert "runs on untraced" in read_until(target.process.stderr.fileno(), b"\n")
        assert target.ask("work 1000000") == "0"
        assert target.finish().output == "finished\n"
    assert Recording(blemished=True).counts["step"] < 1000000


@pytest.mark.parametrize("change", ["rm {0}", "cp /bin/true new; mv new {0}"])
def test_program_that_was_deleted_or_replaced(program, change):
    with puppet(program) as target:
        run(["sh", "-c", change.format(program)])
        with attached(f"-p {target.pid}") as attachment:
            target.ask("work 4")
    assert attachment.trace.counts["step"] == 4


def test_program_in_a_container_on_overlayfs(program):
    overlay = with_mounts("mkdir -p lower upper work top; mv own lower; "
                          "mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work o top")
    with puppet(overlay, "unshare --pid --fork --kill-child top/own") as target:
        assert target.pid == 1
        outer = target.process.pid
        pid = Path(f"/proc/{outer}/task/{outer}/children").read_text().strip()
        with attached(f"-p {pid}") as attachment:
            target.ask("work 4")
    assert attachment.trace.graph.paths["main/obey/work/step"] == 4
    assert f"[{pid:>6}]" in attachment.trace.replay


def test_documented_capabilities_are_enough(program):
    Path.cwd().chmod(0o777)
    limited = (f"setpriv --reuid=65534 --regid=65534 --clear-groups --inh-caps={CAPABILITIES} "
               f"--ambient-caps={CAPABILITIES} env XDG_CACHE_HOME={Path.cwd()}")
    with puppet(program) as target:
        program.unlink()
        with attached(f"-p {target.pid}", under=limited) as attachment:
            target.ask("work 4")
    assert attachment.trace.graph.paths["main/obey/work/step"] == 4


def test_exe_sees_present_and_future_processes_from_their_first_call(program, build):
    with puppet(program) as early, puppet(build("puppet.c")) as other:
        with attached("--exe", program) as attachment:
            early.ask("work 1")
            other.ask("work 1000")
            for _ in range(10):
                run(program, input="work 10\nfork\n")
    counts = attachment.trace.counts
    assert (counts["main"], counts["step"], counts["mark"]) == (10, 101, 10)


def test_cgroup_members_are_traced_whenever_they_join(program, cgroup):
    def join(target, folder):
        (folder / "cgroup.procs").write_text(str(target.pid))

    with puppet(program) as early, puppet(program) as late, puppet(program) as outsider:
        join(early, cgroup)
        with attached("--cgroup", cgroup) as attachment:
            join(late, cgroup / "inner")
            wait_until(lambda: has_recorded(f"{late.pid}] | main() {{ /* begun earlier"))
            for count, target in (1, early), (10, late), (100, outsider):
                target.ask(f"work {count}")
    assert attachment.trace.counts["step"] == 11


@pytest.mark.parametrize("how", ["-p {pid}", "--exe {program}"])
def test_code_that_was_patched_in_memory_gets_no_probes(program, how):
    with puppet(UKTRACE, "record --engine=mcount", program) as target:
        before = code_of(target.pid)
        result = uktrace("record -d second --duration 1",
                         how.format(pid=target.pid, program=program))
        assert result.status == 1 and "patched in memory" in result.notices
        assert code_of(target.pid) == before and not Path("second").exists()
        target.ask("work 3")
        assert target.finish().output == "finished\n"


def test_patched_member_of_a_cgroup_is_left_out(program, cgroup):
    with puppet(UKTRACE, "record --engine=mcount", program) as patched, puppet(program) as plain:
        for target in patched, plain:
            (cgroup / "cgroup.procs").write_text(str(target.pid))
        before = code_of(patched.pid)
        with attached("--cgroup", cgroup) as attachment:
            patched.ask("work 10")
            plain.ask("work 1")
            assert code_of(patched.pid) == before
    assert attachment.trace.counts["step"] == 1
    assert f"own gets no probes in process {patched.pid}" in attachment.trace.show("info")


@pytest.mark.parametrize("flags", ["", "-pg -mfentry -mnop-mcount -fno-pie -no-pie",
                                   TEXT_RELOCATIONS])
def test_probes_of_another_tracer_and_relocations_are_no_patches(build, flags):
    with puppet(build("puppet.c", flags)) as target, attached(f"-p {target.pid}") as attachment:
        target.ask("work 3")
        assert uktrace(f"record -p {target.pid} --duration 10ms").status == 0
        target.ask("work 4")
        assert target.finish().output == "finished\n"
    assert attachment.trace.counts["step"] == 7


@pytest.mark.parametrize("packing", ["", "-Wl,-z,pack-relative-relocs"])
def test_instructions_that_the_loader_relocates_get_no_probes(build, packing):
    recording = Tracer(build, "bpf")("nested.c", flags=f"{TEXT_RELOCATIONS} {packing}",
                                     blemished=True)
    assert recording.counts["leaf"] == Tracer(build, "bpf")("nested.c").counts["leaf"]


@unsanitized
@soak
def test_attaching_again_and_again_leaves_a_throwing_program_correct(build):
    with puppet(build("throwing_pool.cc", "-pthread")) as target:
        before = code_of(target.pid)
        for budget in ["5", "off"] * (CYCLES // 2):
            result = uktrace(f"record -p {target.pid} --duration 20ms --max-overhead", budget)
            assert result.status == 0, result
        assert code_of(target.pid) == before
        assert target.finish().output == "finished\n"


def test_option_is_told_of_at_once_when_the_budget_drops_its_function(build):
    with puppet(build("uneven.c")) as target:
        target.tell("\n" * 50000)
        with started(UKTRACE, f"record -p {target.pid} -F outer -N hot_leaf") as process:
            said = read_until(process.stderr.fileno(), b"no longer sees")
            process.send_signal(signal.SIGINT)
            said += finish(process).stderr
    assert said.count("dropped hot_leaf, so -N 'hot_leaf' no longer sees") == 1


@pytest.mark.parametrize("arguments, message", [
    ("-p 0", "bad process id '0'"),
    ("-p 4194304,x", "bad process id 'x'"),
    ("-p ''", "bad process id ''"),
    ("-p 4194304 4194305", "join ids with commas"),
    ("--exe own -p 4194304", "give one"),
    ("--no-children /bin/true", "is for -p"),
    ("-p 4194304", "there is no process 4194304"),
    ("-p 4194304 /bin/true", "and also one to attach to"),
    ("-p 4194304 --exe own", "give one"),
    ("--exe own --engine=mcount", "attaches only with -p"),
    ("-p 4194304 --time", "for a program that uktrace starts"),
    ("--cgroup no/such/group", "is no cgroup of version 2"),
    ("--exe ./missing", "cannot run ./missing"),
    ("--duration 0 /bin/true", "bad duration"),
    ("--max-overhead 200 /bin/true", "bad overhead '200'"),
])
def test_bad_request_is_refused(arguments, message):
    result = uktrace("record", arguments)
    assert result.status == 1 and message in result.notices
    assert not Path("uktrace.data").exists()


def test_exe_refuses_a_library(build, tmp_path):
    result = uktrace("record --exe", shutil.copy(build.library("library.c"), tmp_path).split())
    assert result.status == 1 and "is a library" in result.notices

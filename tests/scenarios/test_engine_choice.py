"""Which engine runs, for whom, and where its runtime is found."""

import os
from pathlib import Path

import pytest

from harness.commands import UKTRACE, run, uktrace
from harness.graph import parse_tasks
from harness.programs import INSTRUMENTED
from harness.targets import varies
from harness.tracing import Recording
from harness.users import ANOTHER_USER, RUNTIME, as_user, install


def engine_used():
    """The engine that made the recording of nested.c, which must be right."""
    recording = Recording()
    assert recording.graph.only("main a b c leaf").paths["main/a/b/c/leaf"] == 1
    return recording.facts["engine"].split()[0]


def test_plain_program_gets_the_bpf_engine_with_privilege(build):
    assert uktrace("record", build("nested.c")).status == 0
    assert engine_used() == "bpf"


@varies("cc")
@pytest.mark.parametrize("cc, flags", INSTRUMENTED)
def test_instrumented_program_gets_the_mcount_engine(build, cc, flags):
    result = uktrace("record", build("nested.c", flags, cc))
    assert (result.status, result.stderr) == (0, "")
    assert engine_used() == "mcount"


@pytest.mark.parametrize("flags", ["", "-pg"])
def test_ordinary_user_needs_no_flag(build, home, flags):
    result = as_user("record", install(build("nested.c", flags), home))
    assert (result.status, result.stderr) == (0, "")
    assert engine_used() == "mcount"


def test_ordinary_user_traces_threads_children_and_execs(build, home):
    programs = [install(build(name), home) for name in ("tasks.c:spawn", "core.cc")]
    assert as_user("record", programs).status == 0
    assert [task.counts["inner"] for task in Recording().tasks if task.counts["leaf"]] == [1, 1, 1]


def test_ordinary_user_sees_context_switches(build, home):
    assert as_user("record", install(build("sleeps.c"), home)).status == 0
    [graph] = parse_tasks(as_user("replay --no-sched-preempt").output).values()
    for sleeper, depth in ("usleep", 2), ("inline_sleep", 1):
        place = graph.lines.index((depth, f"{sleeper}() {{"))
        assert graph.lines[place + 1] == (depth + 1, "/* linux:schedule */")
    assert "linux:schedule" in as_user("report").output


@pytest.mark.parametrize("option", ["--no-sched", "--no-event"])
def test_context_switches_can_be_left_out(build, option):
    assert uktrace("record --engine=mcount", option, build("sleeps.c")).status == 0
    assert "linux:schedule" not in uktrace("replay").output


@pytest.fixture(params=["static", "static -pg", "set-uid", "set-uid -pg"])
def closed(request, build, home):
    """A program that the runtime cannot be loaded into, and the word for why."""
    reason, _, flags = request.param.partition(" ")
    program = install(build("nested.c", f"-static {flags}" if reason == "static" else flags), home)
    if reason == "set-uid":
        os.chown(program, ANOTHER_USER, ANOTHER_USER)
        program.chmod(0o4755)
    return program, reason


@pytest.mark.parametrize("asked", ["auto", "mcount"])
def test_closed_program_gets_the_bpf_engine_with_privilege(closed, asked):
    program, reason = closed
    result = uktrace(f"record --engine={asked}", program)
    assert result.status == 0
    assert engine_used() == "bpf"
    assert (reason in result.notices) == (asked == "mcount")


def test_closed_program_is_refused_without_privilege(closed):
    program, reason = closed
    result = as_user("record", program)
    assert 0 < result.status < 128
    assert reason in result.notices and "CAP_BPF" in result.notices
    assert not Path("uktrace.data").exists()


def test_exec_of_a_static_program_is_marked(build):
    programs = build("tasks.c:plain_exec"), build("surroundings.c:environment", "-static")
    result = uktrace("record --engine=mcount", programs)
    assert result.output == run(programs).output
    assert "GAP" in result.notices
    assert "GAP: " in Recording(blemished=True).replay


def test_run_that_probes_dominated_mentions_the_mcount_engine(build):
    assert "--engine=mcount" in uktrace("record", build("puppet.c"), input="work 2000000\n").notices
    assert uktrace("record", build("sleeps.c")).notices == ""


def test_runtime_is_found_through_a_link_to_an_installed_uktrace(build):
    Path("link").symlink_to(install(UKTRACE, "prefix/bin"))
    runtime = install(RUNTIME, "prefix/lib/uktrace")
    modules = run("./link record --engine=mcount", build("surroundings.c:modules")).output
    assert str(runtime) in modules.split()


def test_runtime_is_taken_from_the_given_folder(build):
    runtime = install(RUNTIME, "elsewhere")
    modules = uktrace("record --engine=mcount --libmcount-path=elsewhere",
                      build("surroundings.c:modules")).output
    assert set(modules.split()) - set(run(build("surroundings.c:modules")).output.split()) == \
        {str(runtime)}


def test_missing_runtime_is_named(build):
    result = run(install(UKTRACE, "bin"), "record --engine=mcount", build("puppet.c"))
    assert 0 < result.status < 128 and result.stdout == ""
    assert RUNTIME.name in result.notices and "--libmcount-path" in result.notices

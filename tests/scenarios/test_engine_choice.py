"""Which engine runs, for whom, and where its runtime is found."""

from pathlib import Path

import pytest

from harness.commands import UKTRACE, run, uktrace
from harness.graph import parse_tasks
from harness.programs import INSTRUMENTED, WORKLOADS
from harness.targets import varies
from harness.tracing import Recording
from harness.users import RUNTIME, as_user, install, install_set_uid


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


@pytest.mark.parametrize("flags", ["-static", "-static -pg"])
@pytest.mark.parametrize("asked, used", [("auto", "bpf"), ("mcount", "mcount")])
def test_static_program_takes_either_engine_with_privilege(build, flags, asked, used):
    assert uktrace(f"record --engine={asked}", build("nested.c", flags)).status == 0
    assert engine_used() == used


@pytest.fixture(params=["", "-pg", "-static"])
def closed(request, build, home):
    """A program that the runtime cannot enter."""
    return install_set_uid(build("nested.c", request.param), home)


@pytest.mark.parametrize("asked", ["auto", "mcount"])
def test_closed_program_gets_the_bpf_engine_with_privilege(closed, asked):
    result = uktrace(f"record --engine={asked}", closed)
    assert result.status == 0
    assert engine_used() == "bpf"
    assert ("set-uid" in result.notices) == (asked == "mcount")


def test_closed_program_is_refused_without_privilege(closed):
    result = as_user("record", closed)
    assert 0 < result.status < 128
    assert "set-uid" in result.notices and "CAP_BPF" in result.notices
    assert not Path("uktrace.data").exists()


def test_exec_of_a_static_program_is_followed(build):
    programs = build("tasks.c:plain_exec"), build("surroundings.c:environment", "-static")
    assert uktrace("record --engine=mcount", programs).output == run(programs).output
    assert Recording().counts["main"] == 2


def test_exec_of_a_closed_program_is_marked(build):
    closed = install_set_uid(build("surroundings.c:environment", "-static"), ".")
    result = uktrace("record --engine=mcount", build("tasks.c:plain_exec"), closed)
    assert result.output == run(build("tasks.c:plain_exec"), closed).output
    assert "GAP" in result.notices
    assert "GAP: " in Recording(blemished=True).replay


def test_large_program_gets_hooks_which_count_what_probes_do(build):
    program = build(WORKLOADS / "sqlite.c", "-l:libsqlite3.a -lm")
    counts = {}
    for asked, used in ("auto", "mcount"), ("bpf", "bpf"):
        result = uktrace(f"record --engine={asked}", program, "100")
        assert result.status == 0
        assert ("so the mcount engine is used" in result.notices) == (asked == "auto")
        assert Recording().facts["engine"].split()[0] == used
        counts[asked] = Recording().counts
    assert counts["auto"] == counts["bpf"] and counts["auto"]["sqlite3VdbeExec"]


def test_large_program_stays_on_probes_if_few_of_its_functions_are_traced(build):
    program = build(WORKLOADS / "sqlite.c", "-l:libsqlite3.a -lm")
    assert uktrace("record -P sqlite3VdbeExec", program, "100").notices == ""
    assert Recording().facts["engine"].startswith("bpf")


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

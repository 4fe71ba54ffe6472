"""`replay --unwinds`. In the programs, just the functions named `lost_...` are ever unwound."""

import re
from collections import Counter

import pytest

from harness.attaching import attached
from harness.commands import TESTS, run, uktrace
from harness.engines import bpf_only, mcount_only, on_bpf
from harness.graph import parse_tasks
from harness.programs import PROGRAMS
from harness.puppet import puppet
from harness.targets import varies

STATIC = "-static-libgcc -static-libstdc++"
LLVM = "-Wl,--no-as-needed -l:libc++abi.so.1 -l:libunwind.so.1"
OWN = re.compile(r"lost_|tidy|handled|before|catcher|keeper|survivor|leaper|main$")


def marks(recording, options=""):
    """Each mark's text, and the innermost of the program's own calls that it lies in."""
    found = []
    for graph in parse_tasks(recording.show(f"replay --unwinds --no-event {options}")).values():
        callers = []
        for line in graph.lines:
            del callers[line.depth:]
            if line.enters:
                callers.append(line.name.split("::")[-1])
            elif line.text == "/* unwound */":
                found += [("unwound", callers[-1])] if OWN.match(callers[-1]) else []
            elif line.text.startswith(("/* throw", "/* rethrow", "/* panic")):
                found.append((line.text[3:-3], [*filter(OWN.match, callers)][-1]))
    return found


def throws(recording, options=""):
    """Also checks which calls are marked as unwound."""
    found = marks(recording, options)
    assert Counter(name for text, name in found if text == "unwound") == \
        Counter({name.split("::")[-1]: count for name, count in recording.counts.items()
                 if name.split("::")[-1].startswith("lost_")})
    return [f"{text.split()[0]} in {name}" for text, name in found if text != "unwound"]


def test_layout(trace):
    traced = trace("unwinds.cc:simple", "--no-libcall", flags="-O0 -g")
    source = (PROGRAMS / "unwinds.cc").read_text().splitlines()
    number = 1 + next(i for i, line in enumerate(source) if "/* the throw */" in line)
    text = traced.show("replay --unwinds --no-event -f none -F catcher")
    assert re.sub(r"0x\w+ \(unwinds\) \S*/", "0xN (unwinds) ", text) == f"""\
catcher() {{
  lost_jumper() {{
    lost_guarded() {{
      lost_thrower() {{
        before();
        /* throw (Trouble at lost_thrower+0xN (unwinds) unwinds.cc:{number}) */
        /* unwound */
      }} /* lost_thrower */
      tidy();
      /* unwound */
    }} /* lost_guarded */
    /* unwound */
  }} /* lost_jumper */
  handled();
}} /* catcher */
"""
    assert "unwound" not in traced.replay and "/* throw" not in traced.replay


@varies("cc", "flags", "options", first=2)
@pytest.mark.parametrize("cc, flags, options", [
    ("gcc", "", ""), ("gcc", "", "--no-libcall"), ("gcc", "", "-l"), ("gcc", "-O0 -pg", ""),
    ("gcc", "-finstrument-functions", ""), ("gcc", STATIC, ""), ("clang", "", ""),
    ("clang", "-fsanitize=address", "-P ^lost_ -P main"),
    ("clang", "-O0 -static-libgcc", "--no-libcall"), on_bpf("gcc", "-static", "-P ^lost_ -P main"),
    on_bpf("gcc", "", "--max-overhead 50"), on_bpf("clang", STATIC, "--max-overhead 50"),
])
def test_rethrows(trace, cc, flags, options):
    assert throws(trace("unwinds.cc:rethrows", options, cc=cc, flags=flags)) == [
        "throw in lost_thrower", "rethrow in lost_rethrower", "throw in lost_thrower",
        "rethrow in lost_relay"]


@varies("cc", "flags")
@pytest.mark.parametrize("flags", ["", STATIC, "-finstrument-functions", LLVM])
def test_exception_within_a_destructor_that_another_runs(trace, flags):
    traced = trace("unwinds.cc:within_destructor", flags=flags)
    assert throws(traced) == ["throw in lost_thrower"] * 2
    assert traced.graph.only("lost_fussy catcher").paths["catcher/lost_fussy/catcher"] == 1


def test_stripped_program_with_its_own_unwinder(trace):
    traced = trace("unwinds.cc:simple", flags=f"{STATIC} -s -Wl,--export-dynamic-symbol=lost_*,"
                   "--export-dynamic-symbol=catcher,--export-dynamic-symbol=before")
    assert throws(traced) == ["throw in lost_thrower"]


@pytest.mark.parametrize("recorded, replayed", [("", ""), ("--no-libcall", ""),
                                                ("", "--no-libcall")])
def test_throw_in_a_library(trace, recorded, replayed):
    traced = trace("unwinds.cc:by_library", recorded)
    assert throws(traced, replayed) == ["throw in lost_in_library"]
    assert marks(traced)[0][0].startswith("throw (std::out_of_range at ")


def test_handler_in_untraced_code(trace):
    traced = trace("unwinds.cc:simple", "-U catcher -U lost_guarded --no-libcall")
    assert throws(traced) == ["throw in lost_thrower"]
    assert traced.graph.paths["main/handled"] == 1


def test_exception_that_untraced_code_keeps_to_itself(trace):
    assert throws(trace("unwinds.cc:caught_unseen", "-U private_matter")) == [
        "throw in survivor", "throw in leaper"]


def test_throw_below_the_last_level_is_still_shown(trace):
    assert [name for _, name in marks(trace("unwinds.cc:simple", "-D 3"))] == ["lost_jumper"] * 2


@pytest.mark.parametrize("args", [[], ["on another stack"]])
def test_throw_out_of_a_signal_handler(trace, args):
    traced = trace("unwinds.cc:from_signal", flags="-fnon-call-exceptions", args=args)
    assert throws(traced) == ["throw in lost_handler"] * 2
    assert traced.counts["tidy"] == traced.counts["lost_loader"] == 2


@mcount_only
def test_asynchronous_cancellation_runs_destructors(trace):
    traced = trace("unwinds.cc:cancellations", blemished=True)
    assert traced.show("replay --unwinds -D 2").count("/* forced unwind */") == 20


@varies("cc", "flags")
@pytest.mark.parametrize("flags", ["", "-O0", STATIC])
def test_a_running_process(build, flags):
    with puppet(build("unwinds.cc:on_order", flags)) as target:
        with attached(f"-p {target.pid}") as attachment:
            target.ask("2")
    assert throws(attachment.trace) == ["throw in lost_thrower"] * 2
    assert attachment.trace.counts["lost_jumper"] == 2


def test_the_budget_drops_the_marks_of_a_storm_and_says_so(build):
    with puppet(build("unwinds.cc:on_order")) as target:
        with attached(f"-p {target.pid} -P ^lost_", blemished=True) as attachment:
            target.ask("100000")
    assert attachment.trace.read_with("-D 5").counts == attachment.trace.counts
    replay = uktrace("replay --unwinds -d", attachment.trace.path)
    assert 0 < replay.output.count("/* throw (") < 100000
    assert "# dropped             : the marks of exceptions" in attachment.trace.show("info")
    assert "cannot mark exceptions from when the overhead budget dropped" in replay.notices


@bpf_only
@pytest.mark.parametrize("option", ["--probes=classic", "-e"])
def test_a_recording_without_marks_says_why(trace, option):
    path = trace("nested.c", option).path
    assert re.search(f"--unwinds cannot mark .* {option} ",
                     uktrace("replay --unwinds -d", path).notices)
    assert "--unwinds" not in uktrace("replay -d", path).notices


@pytest.mark.parametrize("option", ["--unwinds", "--lifecycle"])
def test_an_old_recording_says_what_it_lacks(option):
    result = uktrace("replay", option, "-d", TESTS / "recordings/version-1.data")
    assert "format 1 hold no lifecycle and no marks of exceptions" in result.notices


@pytest.fixture(scope="module")
def panics(tmp_path_factory):
    program = tmp_path_factory.mktemp("rust") / "unwinds"
    run("rustc -O -o", program, PROGRAMS / "unwinds.rs").output
    return program


@pytest.mark.parametrize("options", ["", "--no-libcall"])
def test_panics(trace, panics, options):
    traced = trace(panics, options)
    assert throws(traced) == ["panic in lost_panicker"] * 2
    assert traced.counts["unwinds::tidy"] == 2

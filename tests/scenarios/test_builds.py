"""However a program was compiled and linked, its graph is the same."""

import pytest

from harness.commands import uktrace
from harness.engines import bpf_only
from harness.programs import LEVELS, compile_to
from harness.random_program import FUNCTIONS, calls_among, program_text
from harness.targets import unsanitized, varies

pytestmark = [unsanitized, varies("cc", "flags", "seed", "stride")]

SHAPES = """
    main() {
      empty();
      spin();
      loop() {
        leaf();
        leaf();
      } /* loop */
      maybe();
      maybe() {
        leaf();
      } /* maybe */
      choose() {
        leaf();
      } /* choose */
      choose();
      choose() {
        leaf();
        other();
      } /* choose */
      apply() {
        leaf();
        other();
      } /* apply */
      recurse() {
        recurse() {
          recurse();
        } /* recurse */
      } /* recurse */
      grow_stack() {
        leaf();
        other();
      } /* grow_stack */
      realign_stack() {
        leaf();
      } /* realign_stack */
      add_all();
      qsort() {
        compare() {
          leaf();
        } /* compare */
      } /* qsort */
    } /* main */
"""
NAMES = """main empty spin loop leaf other maybe choose apply recurse grow_stack realign_stack
           add_all qsort compare"""

each_compiler = pytest.mark.parametrize("cc", ["gcc", "clang"])


@each_compiler
@pytest.mark.parametrize("flags", [
    *LEVELS,
    "-fno-pie -no-pie",
    "-O0 -fno-pie -no-pie",
    "-flto",
    "-fcf-protection=full -Wl,-z,ibtplt",
    "-fno-omit-frame-pointer",
    "-fno-asynchronous-unwind-tables",
    "-fstack-protector-all -fstack-clash-protection",
    "-fpatchable-function-entry=5",
    "-fuse-ld=lld",
    "-fuse-ld=mold",
])
def test_dynamic_build(trace, cc, flags):
    traced = trace("shapes.c", flags=flags, cc=cc)
    assert traced.graph == SHAPES
    assert traced.stderr == ""


@pytest.mark.parametrize("cc, flags", [
    ("gcc", "-mindirect-branch=thunk -mfunction-return=thunk"),
    ("clang", "-mretpoline"),
])
def test_retpolines(trace, cc, flags):
    assert trace("shapes.c", flags=flags, cc=cc).graph == SHAPES


@bpf_only
@each_compiler
@pytest.mark.parametrize("flags", ["-static", "-static-pie"])
def test_static_build(trace, cc, flags):
    assert trace("shapes.c", flags=flags, cc=cc).graph.only(NAMES) == SHAPES


@each_compiler
@pytest.mark.parametrize("sanitizer", ["address", "undefined", "thread"])
def test_sanitized_build(trace, cc, sanitizer):
    # Older runtimes cannot place their shadow memory among widely randomised addresses. The leak
    # check at exit needs ptrace, so the bpf engine lets go of the process, and may mark a gap.
    traced = trace("shapes.c", flags=f"-fsanitize={sanitizer}", cc=cc, under="setarch -R",
                   blemished=(sanitizer, trace.engine) == ("address", "bpf"))
    # The runtimes wrap qsort(), and compare more often than it does.
    paths = traced.tasks[0].only(NAMES).paths
    expected = trace("shapes.c").graph.paths
    assert {path: paths[path] for path in paths if "qsort" not in path} == \
        {path: expected[path] for path in expected if "qsort" not in path}
    assert traced.tasks[0].only("main compare leaf").paths["main/compare/leaf"] > 0


@each_compiler
def test_leak_sanitizer_still_finds_leaks(trace, cc):
    traced = trace("endings.c:leak", flags="-fsanitize=address", cc=cc, under="setarch -R",
                   status=1, blemished=trace.engine == "bpf", env={"ASAN_OPTIONS": "symbolize=0"})
    assert "LeakSanitizer: detected memory leaks" in traced.stderr
    assert traced.tasks[0].only("main allocate").paths == {"main": 1, "main/allocate": 3}


@bpf_only
@pytest.mark.parametrize("flags", ["-O0", "-O2"])
def test_classic_probes(trace, flags):
    assert trace("shapes.c", "--probes=classic", flags=flags).graph == SHAPES


def test_cached_analysis_gives_the_same_graph(trace, tmp_path):
    cache = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    assert [trace("shapes.c", env=cache).graph for _ in range(2)] == [SHAPES, SHAPES]


def test_unusable_cache_does_no_harm(trace):
    assert trace("shapes.c", env={"XDG_CACHE_HOME": "/dev/null"}).graph == SHAPES


@pytest.mark.parametrize("options", ["", "--probes=classic", "--engine=mcount"])
def test_dry_run_prints_the_plan_and_runs_nothing(build, tmp_path, options):
    plan = uktrace("record --dry-run", options, build("puppet.c")).output
    assert "obey" in plan and "mark" in plan
    assert "finished" not in plan
    assert list(tmp_path.iterdir()) == []


def trace_random(trace, folder, seed, options, cc, flags):
    source = folder / "random.c"
    source.write_text(program_text(seed))
    return trace(compile_to(folder / "random", source, flags, cc=cc), options)


@each_compiler
@pytest.mark.parametrize("seed, flags", enumerate([*LEVELS, "-O2 -fno-pie -no-pie"]))
def test_random_program(trace, tmp_path, cc, seed, flags):
    traced = trace_random(trace, tmp_path, seed, "", cc, flags)
    assert traced.graph.only(" ".join(FUNCTIONS)).calls == calls_among(traced.stdout, FUNCTIONS)


@each_compiler
@pytest.mark.parametrize("stride", [2, 3, 5])
def test_random_program_with_some_functions_traced(trace, tmp_path, cc, stride):
    chosen = FUNCTIONS[::stride]
    options = " ".join(["--no-libcall", *(f"-P {name}" for name in chosen)])
    traced = trace_random(trace, tmp_path, 100 + stride, options, cc, "-O2")
    assert traced.graph.calls == calls_among(traced.stdout, chosen)

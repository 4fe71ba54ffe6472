"""Programs that were built for tracing, in every way that gcc and clang have."""

import zlib
from pathlib import Path

import pytest

from harness.engines import mcount_only
from harness.programs import INSTRUMENTED, LEVELS, PLAIN_OR_INSTRUMENTED, compile_to
from harness.random_program import FUNCTIONS, calls_among, program_text
from harness.targets import each_row, unsanitized, varies

pytestmark = unsanitized

CORE = """
    main() {
      nesting() {
        inner() {
          leaf();
        } /* inner */
        leaf();
      } /* nesting */
      tail_calls() {
        hop_if();
        hop_to_library() {
          getpid();
        } /* hop_to_library */
        hop_if() {
          leaf();
        } /* hop_if */
      } /* tail_calls */
      recursion() {
        recursion() {
          recursion();
        } /* recursion */
      } /* recursion */
      realigned() {
        leaf();
      } /* realigned */
      exceptions() {
        guarded() {
          thrower();
          release();
        } /* guarded */
        after();
      } /* exceptions */
      long_jump() {
        go_down() {
          jump_back();
        } /* go_down */
        after();
      } /* long_jump */
      callbacks() {
        qsort() {
          compare() {
            leaf();
          } /* compare */
        } /* qsort */
      } /* callbacks */
      signals() {
        raise() {
          on_signal() {
            leaf();
          } /* on_signal */
        } /* raise */
        after();
      } /* signals */
      threads() {
        after();
      } /* threads */
      forks() {
        after();
      } /* forks */
    } /* main */
"""
NAMES = " ".join(line.partition("(")[0] for line in CORE.splitlines() if "(" in line)

each_instrumentation = pytest.mark.parametrize("cc, flags", INSTRUMENTED)
each_build = pytest.mark.parametrize("cc, flags", PLAIN_OR_INSTRUMENTED)

# To the bpf engine instrumentation is code like any other, so one level is enough for it.
each_level = pytest.mark.parametrize("level", [
    "-O2", *(pytest.param(level, marks=mcount_only) for level in LEVELS if level != "-O2")])


@each_row
@varies("cc", "level")
@each_level
@each_build
def test_core_scenarios(trace, cc, flags, level):
    traced = trace("core.cc", cc=cc, flags=f"{level} {flags}")
    main, thread, child = traced.tasks
    assert main.only(NAMES) == CORE
    assert thread.only(f"worker {NAMES}").calls == [("worker", 0), ("inner", 1), ("leaf", 2)]
    assert child.only(NAMES).calls == [("inner", 0), ("leaf", 1)]
    assert traced.remaining == [["_exit"]]


@varies("cc", "flags", "level")
@mcount_only
@each_level
@each_build
def test_random_program(trace, tmp_path, cc, flags, level):
    source = tmp_path / "random.c"
    source.write_text(program_text(zlib.crc32(f"{cc} {level} {flags}".encode())))
    traced = trace(compile_to(tmp_path / "random", source, level, flags, cc=cc))
    assert traced.graph.only(" ".join(FUNCTIONS)).calls == calls_among(traced.stdout, FUNCTIONS)


@varies("options")
@mcount_only
@pytest.mark.parametrize("options", ["", "--no-libcall", "-F leaf"])
@pytest.mark.parametrize("flags", ["-pg", "-pg -mfentry", "-pg -mnop-mcount -fno-pie -no-pie"])
def test_no_profile_is_left_behind(trace, flags, options):
    traced = trace("nested.c", options, flags=flags)
    assert traced.counts["leaf"] == 2
    assert list(Path.cwd().iterdir()) == [traced.path]


@mcount_only
def test_profiled_program_begins_with_the_calls_that_set_up_its_profile(trace):
    assert trace("nested.c", "-D 1", flags="-pg").graph == """
        __monstartup();
        __cxa_atexit();
        main();
    """


def selective_paths(trace, cc, flags, options):
    traced = trace("selective.c", f"--no-libcall {options}", cc=cc, flags=flags)
    return sorted(traced.graph.only("main bare leaf").paths.elements())


@varies("cc", "flags", first=3)
@mcount_only
@each_instrumentation
@pytest.mark.parametrize("options, paths", [
    ("", "main main/leaf main/leaf"),
    ("-U leaf", "main"),
    ("-P .", "main main/bare main/bare/leaf main/leaf"),
])
def test_only_instrumented_functions_are_traced_by_default(trace, cc, flags, options, paths):
    assert selective_paths(trace, cc, flags, options) == paths.split()


@varies("cc")
@mcount_only
@each_instrumentation
def test_patch_option_adds_to_hooks_and_picks_among_sleds(trace, cc, flags):
    has_sleds = any(sign in flags for sign in ("nop-mcount", "patchable", "xray"))
    paths = "bare" if has_sleds else "main main/bare main/bare/leaf main/leaf"
    assert selective_paths(trace, cc, flags, "-P bare") == paths.split()


@mcount_only
@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_instrument_functions_shows_inlined_functions(trace, cc):
    assert trace("selective.c", cc=cc, flags="-finstrument-functions").graph == """
        main() {
          leaf();
          inlined() {
            leaf();
          } /* inlined */
        } /* main */
    """


LIBRARY = "library_load library_serve library_inner library_unload callback"
LIBRARY_CALLS = [("library_load", 0), ("library_inner", 1), ("library_serve", 0),
                 ("library_inner", 1), ("callback", 1), ("library_unload", 0)]
each_hook = pytest.mark.parametrize("flags", ["-pg", "-pg -mfentry", "-finstrument-functions"])


@mcount_only
@each_hook
def test_instrumented_library_is_traced_unasked(trace, build, flags):
    traced = trace("linked.c", flags=f"{flags} {build.library('library.c', flags)}")
    assert traced.graph.only(LIBRARY).calls == LIBRARY_CALLS


@mcount_only
@each_hook
def test_instrumented_library_is_traced_each_time_it_is_opened(trace, build, flags):
    traced = trace("plugins.c:in_turn", flags=flags, args=2 * [build.library("library.c", flags)])
    assert traced.graph.only(LIBRARY).calls == 2 * LIBRARY_CALLS


def test_start_up_code_of_a_stripped_program_ends_before_main(trace):
    traced = trace("nested.c", flags="-pg -s")
    assert traced.counts["__cxa_atexit"] == traced.counts["getpid"] == 1
    assert not [path for path in traced.graph.paths if "__cxa_atexit/" in path]
    assert not traced.remaining

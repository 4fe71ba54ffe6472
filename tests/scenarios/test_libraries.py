"""Calls into shared libraries, and the functions inside them."""

from collections import Counter

import pytest

from harness.engines import bpf_only
from harness.targets import varies

ASSORTED = """
    main() {
      getpid();
      getpid();
      measure() {
        strlen();
      } /* measure */
      memcpy();
    } /* main */
"""
LINKINGS = [
    "-Wl,-z,lazy",
    "-Wl,-z,now",
    "-fno-plt",
    "-fno-plt -fno-pie -no-pie",
    "-fno-pie -no-pie",
    "-fcf-protection=full -Wl,-z,ibtplt",
    "-fuse-ld=gold",
    "-fuse-ld=lld",
    "-fuse-ld=lld -Wl,-z,now",
    "-fuse-ld=mold",
    "-fuse-ld=mold -Wl,-z,now",
]


@varies("cc", "flags", first=3)
@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("flags", LINKINGS)
def test_library_calls_have_their_public_names_and_count_once(trace, flags, cc):
    assert trace("library_calls.c", flags=flags, cc=cc).graph == ASSORTED


@bpf_only
def test_library_calls_with_classic_probes(trace):
    assert trace("library_calls.c", "--probes=classic").graph == ASSORTED


@varies("flags")
@pytest.mark.parametrize("flags", ["", "-fno-plt", "-fuse-ld=mold"])
def test_force_alone_traces_only_library_calls(trace, flags):
    assert trace("library_calls.c", "--force", flags=flags).graph == """
        getpid();
        getpid();
        strlen();
        memcpy();
    """


def test_no_libcall_when_recording_and_when_reading(trace):
    program = "library_calls.c"
    for traced in trace(program, "--no-libcall"), trace(program).read_with("--no-libcall"):
        assert traced.graph == """
            main() {
              measure();
            } /* main */
        """


@varies("flags")
@pytest.mark.parametrize("flags", ["-Wl,-z,lazy", "-Wl,-z,now"])
@pytest.mark.parametrize("env", [{}, {"LD_BIND_NOT": "1"}])
def test_no_pltbind_sees_every_call(trace, flags, env):
    assert trace("library_calls.c", "--no-pltbind", flags=flags, env=env).graph == ASSORTED


def test_ifunc_of_the_program_is_counted_once(trace):
    calls = trace("ifunc.c").graph.only("main dispatched chosen").paths
    assert calls["main/dispatched"] + calls["main/chosen"] == 2


@pytest.fixture
def linked(build):
    return build("linked.c", str(build.library("library.c")))


def test_inside_of_a_library_is_hidden_by_default(trace, linked):
    assert trace(linked).graph == """
        main() {
          library_serve() {
            callback();
          } /* library_serve */
        } /* main */
    """


def test_nested_library_calls(trace, linked):
    assert trace(linked, "-l").graph == """
        main() {
          library_serve() {
            getppid();
            callback();
          } /* library_serve */
        } /* main */
    """


def test_function_that_is_also_a_library_call_is_counted_once(trace, linked):
    assert trace(linked, "-P . -P .@liblibrary").graph == """
        library_load() {
          library_inner();
        } /* library_load */
        main() {
          library_serve() {
            library_inner();
            callback();
          } /* library_serve */
        } /* main */
        library_unload();
    """


def test_one_function_of_a_library(trace, linked):
    assert trace(linked, "--no-libcall -P library_inner@liblibrary.so").graph == """
        library_inner();
        library_inner();
    """


def test_filters_name_a_module(trace, linked):
    options = "-P . -P .@liblibrary"
    hide = "-F main -N library_inner@liblibrary -N callback@liblibrary"
    for traced in trace(linked, f"{options} {hide}"), trace(linked, options).read_with(hide):
        assert traced.graph.calls == [("main", 0), ("library_serve", 1), ("callback", 2)]


def plugin_paths(inner="library_inner"):
    return [
        "use",
        "use/dlopen",
        "use/dlopen/library_load",
        f"use/dlopen/library_load/{inner}",
        "use/dlsym",
        "use/library_serve",
        f"use/library_serve/{inner}",
        "use/library_serve/callback",
        "use/dlclose",
        "use/dlclose/library_unload",
    ]


PLUGIN = "-F use -P . -P .@liblibrary"


@pytest.mark.parametrize("scenario", ["in_turn", "from_thread", "from_child"])
def test_opened_library_is_traced_from_its_constructor_on(trace, build, scenario):
    traced = trace(f"plugins.c:{scenario}", PLUGIN, args=[build.library("library.c")])
    assert traced.tasks[-1].paths == dict.fromkeys(plugin_paths(), 1)


def test_library_is_closed_and_opened_again(trace, build):
    traced = trace("plugins.c:in_turn", PLUGIN, args=3 * [build.library("library.c")])
    assert traced.graph.paths == dict.fromkeys(plugin_paths(), 3)


def test_library_is_opened_and_closed_by_two_threads_at_once(trace, build):
    traced = trace("plugins.c:from_two_threads", PLUGIN, args=[build.library("library.c")])
    assert [task.paths["use/library_serve/library_inner"] for task in traced.tasks] == [20, 20]


def test_another_library_takes_the_place_of_a_closed_one(trace, build):
    libraries = [build.library("library.c", flags) for flags in ("", "-Dlibrary_inner=other")]
    traced = trace("plugins.c:in_turn", PLUGIN, args=libraries)
    assert traced.graph.paths == Counter(plugin_paths() + plugin_paths("other"))


def test_library_calls_of_an_opened_library(trace, build):
    traced = trace("plugins.c:in_turn", "-l", args=[build.library("library.c")])
    assert traced.graph.only("use getppid callback").paths == {
        "use": 1, "use/getppid": 1, "use/callback": 1}

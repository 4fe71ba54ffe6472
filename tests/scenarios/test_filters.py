"""-F, -N, -D and -t mean the same when recording and when reading. -P and -U choose probes."""

import re

import pytest

from harness.commands import run
from harness.targets import each_row, varies


@pytest.fixture(params=["recording", "reading"])
def filtered(request, trace):
    if request.param == "recording":
        return trace
    return lambda program, options: trace(program).read_with(options)


def test_everything_is_shown_by_default(trace):
    assert trace("nested.c").graph == """
        main() {
          a() {
            b() {
              c() {
                leaf();
              } /* c */
            } /* b */
            leaf();
          } /* a */
          getpid();
        } /* main */
    """


def test_depth_counts_from_the_filtered_function(filtered):
    assert filtered("nested.c", "-F b -D 2").graph == """
        b() {
          c();
        } /* b */
    """


@each_row
@pytest.mark.parametrize("options, paths", [
    ("-F c", "c c/leaf"),
    ("-F leaf", "leaf leaf"),
    ("-F getpid", "getpid"),
    ("-F getpid@plt", "getpid"),
    ("-F c@nested", "c c/leaf"),
    ("-F c -F getpid", "c c/leaf getpid"),
    ("-F ^[bc]$", "b b/c b/c/leaf"),
    ("-F ea.", "leaf leaf"),
    ("-N a", "main main/getpid"),
    ("-N b -N getpid", "main main/a main/a/leaf"),
    ("-F a -N c", "a a/b a/leaf"),
    ("-N b -F leaf", "leaf"),
    ("-D 1", "main"),
    ("-D 3", "main main/a main/a/b main/a/leaf main/getpid"),
    ("-F main -F c -D 2", "main main/a main/a/c main/a/c/leaf main/getpid"),
])
def test_filter(filtered, options, paths):
    traced = filtered("nested.c", options)
    assert sorted(traced.graph.paths.elements()) == sorted(paths.split())
    assert traced.counts == traced.graph.counts


def test_time_filter_keeps_slow_calls_and_their_callers(filtered):
    assert filtered("sleeps.c", "-t 190ms").graph == """
        main() {
          library_sleep() {
            usleep();
          } /* library_sleep */
          inline_sleep();
        } /* main */
    """


def test_depth_counts_recursive_calls(filtered):
    assert filtered("flow.c:tree_recursion", "-D 3").counts == {"main": 1, "branch_out": 3}


def test_filter_follows_calls_through_pointers_and_libraries(filtered):
    assert filtered("shapes.c", "-F apply -F qsort").graph.paths == dict.fromkeys(
        ["apply", "apply/leaf", "apply/other", "qsort", "qsort/compare", "qsort/compare/leaf"], 1)


def test_filter_follows_tail_calls(filtered):
    assert filtered("flow.c:tail_chain", "-F second_hop").graph.paths == {
        "second_hop": 2, "second_hop/leaf": 2}


def test_hidden_function_that_is_left_by_a_long_jump(filtered):
    assert filtered("flow.c:long_jump", "-N go_down").graph.calls == [
        ("main", 0), ("_setjmp", 1), ("after", 1)]


def test_each_thread_is_filtered_by_itself(filtered):
    assert filtered("tasks.c:parallel_threads", "-F worker -D 1").tasks == 4 * ["worker();"]


@varies("options", "paths", first=5)
@pytest.mark.parametrize("options, paths", [
    ("-P b", "b getpid"),
    ("-P leaf --no-libcall", "leaf leaf"),
    ("-P a -P c --no-libcall", "a a/c"),
    ("-P ^[a-c]$ -U b --no-libcall", "a a/c"),
    ("-P main@nested", "main main/getpid"),
    ("-U a -U b -U c", "main main/leaf main/leaf main/getpid"),
    ("-P . -U ^[a-c]$ -U leaf -P c", "main main/c main/getpid"),
    ("--force -P c", "c getpid"),
    ("-P a -P leaf -F a", "a a/leaf a/leaf"),
    ("-P main -P c -P leaf -D 2", "main main/c main/leaf main/getpid"),
])
def test_choice_of_functions(trace, options, paths):
    assert sorted(trace("nested.c", options).graph.paths.elements()) == sorted(paths.split())


def test_size_filter_leaves_out_small_functions(trace, build):
    symbols = run("nm --print-size", build("nested.c")).output
    size = int(re.search(r" (\w+) T leaf$", symbols, re.MULTILINE)[1], 16)
    assert trace("nested.c", f"--no-libcall -Z {size}").counts["leaf"] == 2
    assert trace("nested.c", f"--no-libcall -Z {size + 1}").graph.calls == [
        ("main", 0), ("a", 1), ("b", 2), ("c", 3)]


def test_chosen_function_that_ends_in_a_tail_call(trace):
    assert trace("flow.c:tail_chain", "-P first_hop -P after").graph == """
        first_hop();
        first_hop();
        after();
    """

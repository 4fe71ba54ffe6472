"""Tail calls, recursion, callbacks, long jumps, exceptions and fibers."""

import pytest

from harness.engines import on_bpf
from harness.targets import varies

each_build = pytest.mark.parametrize("cc, flags", [
    ("gcc", "-O2"), ("gcc", "-O0"), ("clang", "-O2"), ("clang", "-Os"),
])


@each_build
def test_tail_calls_are_shown_nested(trace, cc, flags):
    assert trace("flow.c:tail_chain", cc=cc, flags=flags).graph == """
        main() {
          first_hop() {
            second_hop() {
              leaf();
            } /* second_hop */
          } /* first_hop */
          first_hop() {
            second_hop() {
              leaf();
            } /* second_hop */
          } /* first_hop */
          after();
        } /* main */
    """


@each_build
def test_conditional_tail_call(trace, cc, flags):
    assert trace("flow.c:conditional_tail", cc=cc, flags=flags).graph == """
        main() {
          hop_if() {
            leaf();
          } /* hop_if */
          hop_if();
          leaf();
        } /* main */
    """


@pytest.mark.parametrize("options", ["", "-U main"])
def test_calls_from_one_instruction_are_siblings(trace, options):
    assert trace("flow.c:one_call_site", options).graph.only("second_hop leaf after") == """
        second_hop() {
          leaf();
        } /* second_hop */
        leaf();
        leaf();
        after();
    """


@varies("cc", "flags")
@each_build
def test_mutual_recursion(trace, cc, flags):
    chain = [("is_odd" if depth % 2 else "is_even", depth + 1) for depth in range(501)]
    traced = trace("flow.c:mutual_recursion", cc=cc, flags=flags)
    assert traced.graph.calls == [("main", 0), *chain, ("after", 1)]
    assert traced.remaining == []


def test_recursion_that_branches(trace):
    traced = trace("flow.c:tree_recursion")
    assert traced.graph.paths == {
        "main": 1, **{"main" + "/branch_out" * (level + 1): 2 ** level for level in range(7)}}
    assert traced.report["branch_out"].total <= traced.report["main"].total


@pytest.mark.parametrize("options", ["", "-F main", on_bpf("--probes=classic")])
def test_cold_part_belongs_to_its_function(trace, build, options):
    assert b"validate.cold" in build("flow.c:cold_part").read_bytes()
    assert trace("flow.c:cold_part", options).graph == """
        main() {
          validate() {
            complain();
            leaf();
            after();
          } /* validate */
          validate() {
            after();
          } /* validate */
        } /* main */
    """


@varies("cc", "flags")
@each_build
def test_comparator_calls_are_siblings_inside_qsort(trace, cc, flags):
    traced = trace("callbacks.c:sort_directly", cc=cc, flags=flags)
    assert traced.graph.paths == {
        "main": 1, "main/qsort": 1, "main/qsort/compare": int(traced.stdout), "main/printf": 1}


def test_comparator_that_is_passed_through_data(trace):
    traced = trace("callbacks.c:sort_through_data", blemished=trace.engine == "bpf")
    assert traced.graph.paths == {
        "main": 1, "main/qsort": 1, "main/qsort/compare": int(traced.stdout), "main/printf": 1}


def test_callback_that_faults_before_its_entry_probe(trace):
    assert trace("callbacks.c:sort_with_fault").graph == """
        main() {
          qsort() {
            compare_after_fault() {
              after_fault();
            } /* compare_after_fault */
          } /* qsort */
        } /* main */
    """


def test_callback_without_library_calls(trace):
    traced = trace("callbacks.c:sort_directly", "--no-libcall")
    assert traced.graph.paths == {"main": 1, "main/compare": int(traced.stdout)}


def test_callback_that_ends_in_a_tail_call(trace):
    assert trace("callbacks.c:run_once").graph == """
        main() {
          pthread_once() {
            initialise() {
              leaf();
            } /* initialise */
          } /* pthread_once */
          pthread_once();
        } /* main */
    """


LIFETIME = "construct destruct farewell leaf main exit"


@varies("cc", "flags")
@pytest.mark.parametrize("flags", ["", "-fno-pie -no-pie", "-fuse-ld=lld"])
def test_constructors_and_exit_handlers(trace, flags):
    assert trace("lifetime.c", flags=flags).graph.only(LIFETIME) == """
        construct() {
          leaf();
        } /* construct */
        main();
        farewell();
        destruct() {
          leaf();
        } /* destruct */
    """


def test_exit_handlers_run_inside_exit(trace):
    traced = trace("lifetime.c", args="exit")
    assert traced.graph.only(LIFETIME) == """
        construct() {
          leaf();
        } /* construct */
        main() {
          exit() {
            farewell();
            destruct() {
              leaf();
            } /* destruct */
    """
    assert traced.remaining == [["exit", "main"]]


@varies("cc", "flags")
@each_build
def test_long_jump_ends_the_frames_it_leaves(trace, cc, flags):
    assert trace("flow.c:long_jump", cc=cc, flags=flags).graph == """
        main() {
          _setjmp();
          go_down() {
            jump_back() {
              longjmp();
            } /* jump_back */
          } /* go_down */
          after();
        } /* main */
    """


@pytest.mark.parametrize("options", ["", "--no-libcall", "-P go_down -P jump_back -P main"])
def test_same_call_again_after_a_long_jump(trace, options):
    assert trace("flow.c:retry_loop", options).graph.only("main go_down jump_back").paths == {
        "main": 1, "main/go_down": 3, "main/go_down/jump_back": 3}


def test_long_jump_out_of_a_callback(trace):
    assert trace("flow.c:jump_out_of_callback").graph == """
        main() {
          _setjmp();
          qsort() {
            give_up() {
              longjmp();
            } /* give_up */
          } /* qsort */
          after();
        } /* main */
    """


UNWINDING = "main worker guarded inner release recovered"
OWN_UNWINDER = "-static-libstdc++ -static-libgcc"


@varies("cc", "flags")
@pytest.mark.parametrize("scenario, thrower, cc, flags", [
    ("throw_here", "thrower", "gcc", "-O0"),
    ("throw_here", "thrower", "gcc", "-O2"),
    on_bpf("throw_here", "thrower", "gcc", "-static"),
    ("throw_here", "thrower", "clang", "-O2"),
    ("throw_in_library", "ask_too_much", "gcc", "-O2"),
    ("throw_in_callback", "refuse", "gcc", "-O2"),
    *((scenario, thrower, cc, flags)
      for scenario, thrower in [("throw_here", "thrower"), ("throw_past_tail_call", "refuse")]
      for cc, flags in [("gcc", "-pg"), ("gcc", OWN_UNWINDER), ("gcc", f"-pg {OWN_UNWINDER}"),
                        ("clang", OWN_UNWINDER)]),
    ("throw_past_tail_call", "refuse", "gcc", "-O2"),
])
def test_exception_ends_the_frames_it_leaves(trace, scenario, thrower, cc, flags):
    traced = trace(f"unwinding.cc:{scenario}", cc=cc, flags=flags)
    assert traced.graph.only(f"{UNWINDING} {thrower}") == f"""
        main() {{
          guarded() {{
            inner() {{
              {thrower}();
            }} /* inner */
            release();
          }} /* guarded */
          recovered();
        }} /* main */
    """


@varies("cc", "flags")
@pytest.mark.parametrize("cc, flags", [
    ("gcc", ""), ("clang", ""), ("gcc", "-pg"), ("gcc", "-static-libstdc++"),
])
@pytest.mark.parametrize("scenario, last", [
    ("exit_thread", "quit"), ("cancel_thread", "block"), ("cancel_past_tail_call", "block"),
])
def test_ending_a_thread_runs_its_destructors(trace, scenario, last, cc, flags):
    _, thread = trace(f"unwinding.cc:{scenario}", cc=cc, flags=flags).tasks
    assert thread.only(f"{UNWINDING} {last}").calls == [
        ("worker", 0), ("guarded", 1), ("inner", 2), (last, 3), ("release", 2)]


@pytest.mark.parametrize("scenario", ["exit_thread", "cancel_thread"])
def test_an_ending_threads_last_system_calls_end_no_frame(trace, scenario):
    assert trace(f"unwinding.cc:{scenario}", "-K 1").tasks[1].calls[0] == ("worker", 0)


@varies("cc", "flags")
@pytest.mark.parametrize("args", ["", "above"])
@pytest.mark.parametrize("cc, flags", [
    ("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O2"), ("gcc", "-pg"),
    ("gcc", "-finstrument-functions"),
])
def test_fiber_is_shown_where_it_runs(trace, cc, flags, args):
    traced = trace("fibers.c", cc=cc, flags=flags, args=args)
    assert traced.graph.only("main resume between fiber give_way first_half second_half") == """
        main() {
          resume() {
            fiber() {
              first_half();
              give_way() {
              } /* give_way: suspended */
            } /* fiber: suspended */
          } /* resume */
          between();
          resume() {
            fiber() { /* resumed */
              give_way() { /* resumed */
              } /* give_way */
              second_half();
            } /* fiber */
          } /* resume */
        } /* main */
    """
    assert traced.graph.paths["main/resume/swapcontext/fiber/second_half"] == 1
    assert traced.counts == traced.graph.counts
    assert traced.counts["swapcontext"] == 3

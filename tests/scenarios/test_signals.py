"""Signal handlers, and the ways in which a program ends."""

import signal

import pytest

from harness.engines import on_bpf
from harness.targets import varies

HANDLING = "main provoke raise on_signal on_outer_signal note after"


@varies("cc", "flags")
@pytest.mark.parametrize("flags", ["-O0", "-O2", on_bpf("-static")])
@pytest.mark.parametrize("scenario", ["same_stack", "stack_below", "stack_above"])
def test_handler_is_nested_where_the_signal_came(trace, scenario, flags):
    assert trace(f"signals.c:{scenario}", flags=flags).graph.only(HANDLING) == """
        main() {
          provoke() {
            raise() {
              on_signal() {
                note();
              } /* on_signal */
            } /* raise */
          } /* provoke */
          after();
        } /* main */
    """


def test_handler_inside_a_handler(trace):
    assert trace("signals.c:two_deep").graph.only(HANDLING).calls == [
        ("main", 0), ("provoke", 1), ("raise", 2), ("on_outer_signal", 3), ("raise", 4),
        ("on_signal", 5), ("note", 6), ("after", 1)]


@pytest.mark.parametrize("args", ["", "other-stack"])
def test_long_jump_out_of_a_handler(trace, args):
    assert trace("signals.c:jump_out", args=args).graph.only(f"{HANDLING} escape") == """
        main() {
          provoke() {
            raise() {
              escape();
            } /* raise */
          } /* provoke */
          after();
        } /* main */
    """


def test_handler_interrupts_a_loop(trace):
    assert trace("signals.c:interrupt_loop").graph == """
        main() {
          sigaction();
          spin() {
            setitimer();
            on_signal() {
              note();
            } /* on_signal */
          } /* spin */
          after();
        } /* main */
    """


def test_signals_at_any_moment_leave_the_graph_whole(trace):
    traced = trace("signals.c:storm", repeatable=False)
    rounds, signals = map(int, traced.stdout.split())
    assert traced.graph.only("main busy after").paths == {
        "main": 1, "main/busy": rounds, "main/busy/after": rounds}
    assert traced.graph.only("main on_signal note").paths == {
        "main": 1, "main/on_signal": signals, "main/on_signal/note": signals}
    assert not [path for path in traced.graph.paths if "on_signal/" in path and
                not path.endswith("on_signal/note")]


def test_fault_is_handled_inside_the_faulting_function(trace):
    assert trace("signals.c:repaired_fault").graph.only("main store repair after") == """
        main() {
          store() {
            repair();
          } /* store */
          after();
        } /* main */
    """


def test_program_receives_its_own_breakpoint(trace):
    assert trace("signals.c:own_breakpoint").graph.only(f"{HANDLING} breakpoint").calls == [
        ("main", 0), ("breakpoint", 1), ("on_signal", 2), ("note", 3), ("after", 1)]


@varies("cc", "flags")
@pytest.mark.parametrize("cc, flags", [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O2")])
@pytest.mark.parametrize("scenario, remaining, leaves", [
    ("crash_on_entry", ["load", "fetch", "main"], 0),
    ("crash_before_call", ["store_early", "main"], 0),
    ("crash_after_call", ["store_late", "main"], 1),
])
def test_crash_is_shown_in_the_function_that_crashed(trace, scenario, remaining, leaves, cc, flags):
    traced = trace(f"endings.c:{scenario}", cc=cc, flags=flags, status=128 + signal.SIGSEGV)
    assert traced.remaining == [remaining]
    assert traced.counts["leaf"] == leaves


@varies("status", first=2)
@pytest.mark.parametrize("status", [0, 1, 42, 127, 255])
def test_record_exits_with_the_status_of_the_program(trace, status):
    traced = trace("endings.c:exit_with", args=[status], status=status)
    assert traced.remaining == [["exit", "leave", "main"]]


@varies("name", first=3)
@pytest.mark.parametrize("name", ["SIGABRT", "SIGINT", "SIGKILL", "SIGPIPE", "SIGTERM", "SIGTRAP"])
def test_death_by_signal_gives_128_plus_its_number(trace, name):
    number = signal.Signals[name].value
    traced = trace("endings.c:die_by", args=[number], status=128 + number)
    assert traced.remaining == [["raise", "main"]]

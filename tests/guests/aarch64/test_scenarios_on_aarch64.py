"""A recording takes seconds in a guest, so these are a few of the scenarios, on one kernel."""

import re

import pytest

import test_injection_in_guests
import test_tracepoints_in_guests
from harness.commands import run
from harness.engines import bpf_only, mcount_only
from scenarios import (test_backtraces, test_builds, test_control_flow, test_events,
                       test_excursions, test_instrumented, test_interruptions, test_libraries,
                       test_patching, test_self_checking, test_signals, test_tasks, test_unwinds,
                       test_values)

pytestmark = pytest.mark.newest_kernel

PROTECTED = "-mbranch-protection=standard"

test_callback_with_a_tail_call = test_control_flow.test_callback_that_ends_in_a_tail_call
test_faulting_function = test_signals.test_fault_is_handled_inside_the_faulting_function
test_signals_at_any_moment = test_signals.test_signals_at_any_moment_leave_the_graph_whole
test_attach = test_tracepoints_in_guests.test_running_process_is_traced_into_the_kernel
test_injection = test_injection_in_guests.test_runtime_is_injected_into_a_sleeping_process
test_injection_when_busy = test_injection_in_guests.test_busy_process_stays_correct
test_injection_at_exec = test_injection_in_guests.test_runtime_is_injected_into_a_static_program
test_vfork = test_interruptions.test_signal_inside_vfork_does_not_end_its_frame


@pytest.mark.parametrize("cc, flags", [("gcc", f"-O2 {PROTECTED}"), ("clang", "-Os -no-pie")])
def test_random_program(trace, tmp_path, cc, flags):
    test_builds.test_random_program(trace, tmp_path, cc, 1, flags)


@mcount_only
@pytest.mark.parametrize("cc, flags", [
    ("gcc", f"-pg {PROTECTED}"), ("clang", "-pg"), ("gcc", "-finstrument-functions"),
    ("gcc", f"-fpatchable-function-entry=2 {PROTECTED}")])
def test_instrumented_program(trace, cc, flags):
    test_instrumented.test_core_scenarios(trace, cc, flags, "-O2")


def test_switches_and_computed_gotos(trace):
    test_patching.test_computed_gotos_switches_and_a_loop_at_the_entry(trace, "gcc", "-O2")


def test_library_calls_without_stubs(trace):
    test_libraries.test_library_calls_have_their_public_names_and_count_once(
        trace, "-fno-plt", "gcc")


@bpf_only
def test_uretprobes_with_signed_return_addresses(trace):
    test_builds.test_classic_probes(trace, PROTECTED)


def test_handler_on_its_own_stack(trace):
    test_signals.test_handler_is_nested_where_the_signal_came(trace, "stack_above", PROTECTED)


def test_crash_in_a_function_without_a_frame(trace):
    test_signals.test_crash_is_shown_in_the_function_that_crashed(
        trace, "crash_on_entry", ["load", "fetch", "main"], 0, "gcc", "-O2")


def test_rethrows(trace):
    test_unwinds.test_rethrows(trace, "gcc", PROTECTED, "")


def test_backtrace_with_signed_return_addresses(trace):
    traced = trace("backtraces.c:on_signal_stack", "-T leaf@backtrace", flags=PROTECTED)
    [frames] = test_backtraces.stacks(traced)
    assert test_backtraces.own(frames) == "leaf on_signal - interrupt main - _start"


@bpf_only
def test_page_faults(trace):
    test_excursions.test_page_faults_have_an_end(trace)


def test_exec(trace, build):
    test_tasks.test_exec_starts_a_new_graph(trace, build, "")


@bpf_only
def test_ignored_signal_cuts_no_call_short(trace):
    test_self_checking.test_program_is_unharmed_and_counted(trace, "ignored-signal.c")


@mcount_only
def test_usdt_arguments(trace):
    # <sys/sdt.h> suits any processor, but is installed among the host's own headers.
    headers = run("/usr/bin/gcc -print-multiarch").output.strip()
    test_events.test_usdt_arguments_are_read_from_everywhere(
        trace, "gcc", f"-O2 -idirafter /usr/include/{headers}")


def test_scalars(trace):
    test_values.test_scalars_from_debug_information(trace, "gcc", f"-g {PROTECTED}")


def test_arguments_are_placed_by_the_procedure_call_standard(trace):
    graph = str(trace("aarch64/passing.c", "-a", flags="-g").graph)
    real = iter(["4.500000", "1.500000", "-2.250000", "-2.250000"])
    expected = """
        main() {
          after_floats(floats{...}, REAL, 6) = 6;
          after_large(large{...}, 4) = large{...};
          after_wide(1, __int128{...}, 3) = 3;
          spilled(1, 2, 3, 4, 5, 6, 7, pair{...}, 'x', "text") = 120;
          quadruple(REAL, REAL) = REAL;
        } = 0; /* main */
    """
    expected = re.sub("REAL", lambda _: next(real) if trace.engine == "mcount" else "?", expected)
    assert graph == test_values.tidy(expected)


def test_registers_and_slots_can_be_named(trace):
    options = "-F spilled -A spilled@arg7/i32,arg1%x2,arg11/c,arg2/s%stack+4"
    assert trace("aarch64/passing.c", options).graph == """spilled(7, 3, 'x', "text");"""
